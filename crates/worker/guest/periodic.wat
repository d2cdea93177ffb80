;; `periodic` of enclave/workloads/src/periodic.rs, with the same arguments and evidence.
;;
;; Its slot:  16  interval    24  1 for relative sleeps    32  buckets    40  unit
;;            48  least       56  greatest    64  sum    72  latest    80  overflows
;;            88  the time of the next wake-up
;; Its memory holds the buckets, and then as many words for the cycles of the first overflows.

(data (i32.const 624) "the interval and the unit must not be 0")
(data (i32.const 672) "the runtime ended a sleep before its time")

;; By the monotonic clock.
(func $now (result i64)
  (if (call $clock_time_get (i32.const 1) (i64.const 1) (i32.const 16)) (then unreachable))
  (i64.load (i32.const 16)))

;; Returns whether it failed. The subscription, to the monotonic clock, is at 64 and its event at 128.
(func $sleep (param $time i64) (param $absolute i32) (result i32)
  (i32.store (i32.const 80) (i32.const 1))
  (i64.store (i32.const 88) (local.get $time))
  (i32.store16 (i32.const 104) (local.get $absolute))
  (i32.or
    (call $poll_oneoff (i32.const 64) (i32.const 128) (i32.const 1) (i32.const 8))
    (i32.load16_u (i32.const 136))))

(func $prepare_periodic (param $slot i32) (result i32)
  (local $buckets i64) (local $memory i32)
  (if (i32.or (i64.eqz (i64.load offset=16 (local.get $slot))) (i64.eqz (i64.load offset=40 (local.get $slot))))
    (then (return (i32.const 624))))
  (local.set $buckets (i64.load offset=32 (local.get $slot)))
  (if (i64.lt_u (local.get $buckets) (i64.const 0x10000000))
    (then (local.set $memory (call $allocate (i64.shl (local.get $buckets) (i64.const 4))))))
  (if (i32.eqz (local.get $memory)) (then (return (i32.const 448))))
  (call $clear (local.get $memory) (i32.shl (i32.wrap_i64 (local.get $buckets)) (i32.const 1)))
  (i32.store offset=4 (local.get $slot) (local.get $memory))
  (i64.store offset=48 (local.get $slot) (i64.const -1))
  (i32.const 0))

(func $bucket (param $slot i32) (param $index i64) (result i32)
  (i32.add (i32.load offset=4 (local.get $slot)) (i32.shl (i32.wrap_i64 (local.get $index)) (i32.const 3))))

(func $increase (param $at i32) (param $by i64)
  (i64.store (local.get $at) (i64.add (i64.load (local.get $at)) (local.get $by))))

(func $count (param $slot i32) (param $late i64)
  (local $buckets i64) (local $overflows i64)
  (local.set $buckets (i64.load offset=32 (local.get $slot)))
  (local.set $overflows (i64.load offset=80 (local.get $slot)))
  (if (i64.lt_u (local.get $late) (i64.load offset=48 (local.get $slot)))
    (then (i64.store offset=48 (local.get $slot) (local.get $late))))
  (if (i64.gt_u (local.get $late) (i64.load offset=56 (local.get $slot)))
    (then (i64.store offset=56 (local.get $slot) (local.get $late))))
  (call $increase (i32.add (local.get $slot) (i32.const 64)) (local.get $late))
  (i64.store offset=72 (local.get $slot) (local.get $late))
  (block $counted
    (br_if $counted (i64.eqz (local.get $buckets)))
    (if (i64.lt_u (local.get $late) (local.get $buckets))
      (then
        (call $increase (call $bucket (local.get $slot) (local.get $late)) (i64.const 1))
        (br $counted)))
    (if (i64.lt_u (local.get $overflows) (local.get $buckets))
      (then
        (i64.store
          (call $bucket (local.get $slot) (i64.add (local.get $buckets) (local.get $overflows)))
          (i64.load offset=8 (local.get $slot)))))
    (call $increase (i32.add (local.get $slot) (i32.const 80)) (i64.const 1)))
  (call $increase (i32.add (local.get $slot) (i32.const 8)) (i64.const 1)))

;; Until `end` cycles are done, which is at least one more.
(func $run_periodic (param $slot i32) (param $end i64) (result i32)
  (local $interval i64) (local $absolute i32) (local $next i64) (local $now i64) (local $late i64)
  (local.set $interval (i64.load offset=16 (local.get $slot)))
  (local.set $absolute (i64.eqz (i64.load offset=24 (local.get $slot))))
  (local.set $next (i64.load offset=88 (local.get $slot)))
  (local.set $now (call $now))
  (if (i64.le_u (local.get $next) (i64.add (local.get $now) (i64.shr_u (local.get $interval) (i64.const 1))))
    (then (local.set $next (i64.add (local.get $now) (local.get $interval)))))
  (loop $cycle
    (if (i32.eqz (local.get $absolute))
      (then (local.set $next (i64.add (call $now) (local.get $interval)))))
    (if (call $sleep (select (local.get $next) (local.get $interval) (local.get $absolute)) (local.get $absolute))
      (then (return (i32.const 496))))
    ;; Otherwise a runtime that gets sleeps wrong would seem never to be late.
    (if (i64.lt_u (local.tee $now (call $now)) (local.get $next)) (then (return (i32.const 672))))
    (local.set $late (i64.sub (local.get $now) (local.get $next)))
    (call $count (local.get $slot) (i64.div_u (local.get $late) (i64.load offset=40 (local.get $slot))))
    ;; Times that passed while the guest was late are left out.
    (local.set $next
      (i64.add
        (local.get $next)
        (i64.mul (i64.add (i64.div_u (local.get $late) (local.get $interval)) (i64.const 1)) (local.get $interval))))
    (br_if $cycle (i64.ne (i64.load offset=8 (local.get $slot)) (local.get $end))))
  (i64.store offset=88 (local.get $slot) (local.get $next))
  (i32.const 0))

(func $put_list (param $at i32) (param $words i64)
  (call $put_word (i64.shl (local.get $words) (i64.const 3)))
  (call $put_bytes (local.get $at) (i32.shl (i32.wrap_i64 (local.get $words)) (i32.const 3))))

(func $put_periodic_evidence (param $slot i32)
  (local $buckets i64) (local $overflows i64)
  (local.set $buckets (i64.load offset=32 (local.get $slot)))
  (local.set $overflows (i64.load offset=80 (local.get $slot)))
  (call $put_list (i32.add (local.get $slot) (i32.const 48)) (i64.const 5))
  (call $put_list (call $bucket (local.get $slot) (i64.const 0)) (local.get $buckets))
  (call $put_list
    (call $bucket (local.get $slot) (local.get $buckets))
    (select (local.get $overflows) (local.get $buckets) (i64.lt_u (local.get $overflows) (local.get $buckets)))))
