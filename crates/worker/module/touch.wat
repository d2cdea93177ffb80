;; `touch` of enclave/workloads/src/memory.rs: the same words of the same pages, in the same order.
;; A touched word holds the address of the next, and the word after it counts the touches.
;;
;; Its slot:  16  bytes    24  1 for random order    48  the next address    52  pages

(data (i32.const 528) "the size is not a whole number of pages")
(data (i32.const 576) "the pages were not touched evenly")

(func $word_of (param $slot i32) (param $page i32) (result i32)
  (i32.add
    (i32.add (i32.load offset=4 (local.get $slot)) (i32.shl (local.get $page) (i32.const 12)))
    (i32.shl
      (i32.and
        (i32.xor
          (local.get $page)
          (i32.xor (i32.shr_u (local.get $page) (i32.const 6)) (i32.shr_u (local.get $page) (i32.const 12))))
        (i32.const 63))
      (i32.const 6))))

(func $element (param $list i32) (param $index i32) (result i32)
  (i32.add (local.get $list) (i32.shl (local.get $index) (i32.const 2))))

(func $shuffle (param $list i32) (param $count i32)
  (local $state i64) (local $one i32) (local $other i32) (local $value i32)
  (local.set $state (i64.const 0x9E3779B97F4A7C15))
  (block $done
    (loop $more
      (br_if $done (i32.lt_u (local.get $count) (i32.const 2)))
      (local.set $state (i64.xor (local.get $state) (i64.shl (local.get $state) (i64.const 13))))
      (local.set $state (i64.xor (local.get $state) (i64.shr_u (local.get $state) (i64.const 7))))
      (local.set $state (i64.xor (local.get $state) (i64.shl (local.get $state) (i64.const 17))))
      (local.set $other
        (call $element (local.get $list)
          (i32.wrap_i64 (i64.rem_u (local.get $state) (i64.extend_i32_u (local.get $count))))))
      (local.set $count (i32.sub (local.get $count) (i32.const 1)))
      (local.set $one (call $element (local.get $list) (local.get $count)))
      (local.set $value (i32.load (local.get $one)))
      (i32.store (local.get $one) (i32.load (local.get $other)))
      (i32.store (local.get $other) (local.get $value))
      (br $more))))

(func $prepare_touch (param $slot i32) (result i32)
  (local $bytes i64) (local $pages i32) (local $visits i32) (local $index i32) (local $word i32) (local $next i32)
  (local.set $bytes (i64.load offset=16 (local.get $slot)))
  (if (i32.or (i64.eqz (local.get $bytes)) (i32.and (i32.wrap_i64 (local.get $bytes)) (i32.const 4095)))
    (then (return (i32.const 528))))
  (i32.store offset=4 (local.get $slot) (call $allocate (local.get $bytes)))
  (if (i32.eqz (i32.load offset=4 (local.get $slot))) (then (return (i32.const 448))))
  (local.set $visits (call $allocate (i64.shr_u (local.get $bytes) (i64.const 10))))
  (if (i32.eqz (local.get $visits)) (then (return (i32.const 448))))
  (local.set $pages (i32.wrap_i64 (i64.shr_u (local.get $bytes) (i64.const 12))))
  (i32.store offset=52 (local.get $slot) (local.get $pages))
  (loop $list
    (i32.store (call $element (local.get $visits) (local.get $index)) (local.get $index))
    (br_if $list (i32.ne (local.tee $index (i32.add (local.get $index) (i32.const 1))) (local.get $pages))))
  (if (i64.eq (i64.load offset=24 (local.get $slot)) (i64.const 1))
    (then (call $shuffle (local.get $visits) (local.get $pages))))
  (local.set $next (call $word_of (local.get $slot) (i32.load (local.get $visits))))
  (loop $link
    (local.set $index (i32.sub (local.get $index) (i32.const 1)))
    (local.set $word
      (call $word_of (local.get $slot) (i32.load (call $element (local.get $visits) (local.get $index)))))
    (i32.store (local.get $word) (local.get $next))
    (i64.store offset=8 (local.get $word) (i64.const 0))
    (local.set $next (local.get $word))
    (br_if $link (local.get $index)))
  (i32.store offset=48 (local.get $slot) (local.get $next))
  (i32.const 0))

;; At least one operation.
(func $run_touch (param $slot i32) (param $left i64)
  (local $at i32)
  (local.set $at (i32.load offset=48 (local.get $slot)))
  (loop $more
    (i64.store offset=8 (local.get $at) (i64.add (i64.load offset=8 (local.get $at)) (i64.const 1)))
    (local.set $at (i32.load (local.get $at)))
    (br_if $more (i64.ne (local.tee $left (i64.sub (local.get $left) (i64.const 1))) (i64.const 0))))
  (i32.store offset=48 (local.get $slot) (local.get $at)))

(func $answer_touch (param $slot i32)
  (local $page i32) (local $touches i64) (local $sum i64) (local $least i64) (local $most i64)
  (local.set $least (i64.const -1))
  (loop $more
    (local.set $touches (i64.load offset=8 (call $word_of (local.get $slot) (local.get $page))))
    (local.set $sum (i64.add (local.get $sum) (local.get $touches)))
    (if (i64.lt_u (local.get $touches) (local.get $least)) (then (local.set $least (local.get $touches))))
    (if (i64.gt_u (local.get $touches) (local.get $most)) (then (local.set $most (local.get $touches))))
    (br_if $more
      (i32.ne (local.tee $page (i32.add (local.get $page) (i32.const 1))) (i32.load offset=52 (local.get $slot)))))
  (if (i64.gt_u (i64.sub (local.get $most) (local.get $least)) (i64.const 1))
    (then (return (call $reply (i32.const 576)))))
  (call $reply (i32.const 0))
  (call $put_word (local.get $sum)))
