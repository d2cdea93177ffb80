;; The two workloads of enclave/workloads/src/periodic.rs, with the same arguments and evidence.
;;
;; Both slots:  16  interval    24  1 for relative sleeps    88  the time of the next wake-up
;;              96  the time of the latest wake-up    104  its latency in nanoseconds
;; `periodic`:  32  buckets    40  unit    48  minimum    56  maximum    64  sum    72  latest    80  overflows
;;              Its memory holds the buckets, and then as many words for the cycles of the first overflows.
;; `periodic/samples`:  32  phase    40  capacity    48  the number of words that the latest call wrote

(data (i32.const 624) "the interval and the unit must not be 0")
(data (i32.const 672) "the runtime ended a sleep before its time")
(data (i32.const 720) "the interval and the capacity must not be 0")
(data (i32.const 784) "there is no room for so many samples")

;; Reads the monotonic clock.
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

;; Gives the slot two cleared words for each entry.
(func $allocate_pairs (param $slot i32) (param $entries i64) (result i32)
  (local $memory i32)
  (if (i64.lt_u (local.get $entries) (i64.const 0x10000000))
    (then (local.set $memory (call $allocate (i64.shl (local.get $entries) (i64.const 4))))))
  (if (i32.eqz (local.get $memory)) (then (return (i32.const 448))))
  (call $clear (local.get $memory) (i32.shl (i32.wrap_i64 (local.get $entries)) (i32.const 1)))
  (i32.store offset=4 (local.get $slot) (local.get $memory))
  (i32.const 0))

(func $has_zero_argument (param $slot i32) (result i32)
  (i32.or (i64.eqz (i64.load offset=16 (local.get $slot))) (i64.eqz (i64.load offset=40 (local.get $slot)))))

(func $prepare_periodic (param $slot i32) (result i32)
  (if (call $has_zero_argument (local.get $slot)) (then (return (i32.const 624))))
  (i64.store offset=48 (local.get $slot) (i64.const -1))
  (call $allocate_pairs (local.get $slot) (i64.load offset=32 (local.get $slot))))

(func $prepare_samples (param $slot i32) (result i32)
  (if (call $has_zero_argument (local.get $slot)) (then (return (i32.const 720))))
  (call $allocate_pairs (local.get $slot) (i64.load offset=40 (local.get $slot))))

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

;; Continues the schedule, or restarts it if half the interval has passed. A phase of -1 means none.
(func $resume (param $slot i32) (param $phase i64)
  (local $interval i64) (local $now i64) (local $earliest i64)
  (local.set $interval (i64.load offset=16 (local.get $slot)))
  (local.set $now (call $now))
  (local.set $earliest (i64.add (local.get $now) (i64.shr_u (local.get $interval) (i64.const 1))))
  (if (i64.gt_u (i64.load offset=88 (local.get $slot)) (local.get $earliest)) (then (return)))
  (if (i64.ne (local.get $phase) (i64.const -1))
    (then
      (local.set $now
        (i64.sub
          (local.get $earliest)
          (i64.rem_u
            (i64.sub
              (i64.add (local.get $earliest) (local.get $interval))
              (i64.rem_u (local.get $phase) (local.get $interval)))
            (local.get $interval))))))
  (i64.store offset=88 (local.get $slot) (i64.add (local.get $now) (local.get $interval))))

;; Sleeps once, and stores the time of the wake-up and its latency in the slot.
(func $cycle (param $slot i32) (result i32)
  (local $interval i64) (local $absolute i32) (local $next i64) (local $now i64) (local $late i64)
  (local.set $interval (i64.load offset=16 (local.get $slot)))
  (local.set $absolute (i64.eqz (i64.load offset=24 (local.get $slot))))
  (local.set $next (i64.load offset=88 (local.get $slot)))
  (if (i32.eqz (local.get $absolute))
    (then (local.set $next (i64.add (call $now) (local.get $interval)))))
  (if (call $sleep (select (local.get $next) (local.get $interval) (local.get $absolute)) (local.get $absolute))
    (then (return (i32.const 496))))
  ;; Without this check, a runtime that ends sleeps early would seem never to be late.
  (if (i64.lt_u (local.tee $now (call $now)) (local.get $next)) (then (return (i32.const 672))))
  (local.set $late (i64.sub (local.get $now) (local.get $next)))
  (i64.store offset=96 (local.get $slot) (local.get $now))
  (i64.store offset=104 (local.get $slot) (local.get $late))
  ;; Wake-ups that became due while the module was late are skipped.
  (i64.store offset=88 (local.get $slot)
    (i64.add
      (local.get $next)
      (i64.mul (i64.add (i64.div_u (local.get $late) (local.get $interval)) (i64.const 1)) (local.get $interval))))
  (i32.const 0))

;; Runs until `end` cycles are done, which is at least one more.
(func $run_periodic (param $slot i32) (param $end i64) (result i32)
  (local $failure i32)
  (call $resume (local.get $slot) (i64.const -1))
  (loop $more
    (if (local.tee $failure (call $cycle (local.get $slot))) (then (return (local.get $failure))))
    (call $count
      (local.get $slot)
      (i64.div_u (i64.load offset=104 (local.get $slot)) (i64.load offset=40 (local.get $slot))))
    (br_if $more (i64.ne (i64.load offset=8 (local.get $slot)) (local.get $end))))
  (i32.const 0))

;; Runs at least one cycle.
(func $run_samples (param $slot i32) (param $cycles i64) (result i32)
  (local $failure i32) (local $words i64) (local $at i32)
  (if (i64.gt_u (local.get $cycles) (i64.load offset=40 (local.get $slot))) (then (return (i32.const 784))))
  (i64.store offset=48 (local.get $slot) (i64.shl (local.get $cycles) (i64.const 1)))
  (call $resume (local.get $slot) (i64.load offset=32 (local.get $slot)))
  (loop $more
    (if (local.tee $failure (call $cycle (local.get $slot))) (then (return (local.get $failure))))
    (local.set $at (call $bucket (local.get $slot) (local.get $words)))
    (i64.store (local.get $at) (i64.load offset=96 (local.get $slot)))
    (i64.store offset=8 (local.get $at) (i64.load offset=104 (local.get $slot)))
    (local.set $words (i64.add (local.get $words) (i64.const 2)))
    (br_if $more (i64.ne (local.get $words) (i64.load offset=48 (local.get $slot)))))
  (call $increase (i32.add (local.get $slot) (i32.const 8)) (local.get $cycles))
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
