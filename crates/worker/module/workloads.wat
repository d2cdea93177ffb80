;; The module's slots, their memory, and the workloads that are one call each.
;;
;; A slot:  0  the workload: 0 none, 1 empty, 2 call_out, 3 touch, 4 periodic, 5 periodic/samples
;;          4  the address of its memory
;;          8  the operations that are done
;;         16  the task's four arguments
;;         48  the workload's own state
;;
;; A function that can fail returns the address of a text, or 0.

(data (i32.const 448) "the module's memory cannot grow so far")
(data (i32.const 496) "a call into WASI failed")

(global $prepared (mut i32) (i32.const 0))
;; Memory is allocated upwards, and all of it is freed when no slot is in use.
(global $free (mut i64) (i64.const 65536))

;; Whole pages of 4 KiB, not cleared. Returns 0 when there is no room.
(func $allocate (param $bytes i64) (result i32)
  (local $end i64) (local $lacking i32)
  (if (i64.ge_u (local.get $bytes) (i64.const 0xFFFF0000)) (then (return (i32.const 0))))
  (local.set $end
    (i64.and (i64.add (i64.add (global.get $free) (local.get $bytes)) (i64.const 4095)) (i64.const -4096)))
  (local.set $lacking
    (i32.sub
      (i32.wrap_i64 (i64.shr_u (i64.add (local.get $end) (i64.const 65535)) (i64.const 16)))
      (memory.size)))
  (if (i32.gt_s (local.get $lacking) (i32.const 0))
    (then (if (i32.eq (memory.grow (local.get $lacking)) (i32.const -1)) (then (return (i32.const 0))))))
  (i32.wrap_i64 (global.get $free))
  (global.set $free (local.get $end)))

(func $clear (param $at i32) (param $words i32)
  (block $done
    (loop $more
      (br_if $done (i32.eqz (local.get $words)))
      (i64.store (local.get $at) (i64.const 0))
      (local.set $at (i32.add (local.get $at) (i32.const 8)))
      (local.set $words (i32.sub (local.get $words) (i32.const 1)))
      (br $more))))

(func $release (param $slot i32)
  (if (i32.load (local.get $slot))
    (then (global.set $prepared (i32.sub (global.get $prepared) (i32.const 1)))))
  (if (i32.eqz (global.get $prepared)) (then (global.set $free (i64.const 65536))))
  (call $clear (local.get $slot) (i32.const 16)))

(func $prepare (param $slot i32) (param $workload i32) (param $arguments i32) (result i32)
  (local $failure i32)
  (call $release (local.get $slot))
  (i64.store offset=16 (local.get $slot) (i64.load (local.get $arguments)))
  (i64.store offset=24 (local.get $slot) (i64.load offset=8 (local.get $arguments)))
  (i64.store offset=32 (local.get $slot) (i64.load offset=16 (local.get $arguments)))
  (i64.store offset=40 (local.get $slot) (i64.load offset=24 (local.get $arguments)))
  (if (i32.eq (local.get $workload) (i32.const 3))
    (then (local.set $failure (call $prepare_touch (local.get $slot)))))
  (if (i32.eq (local.get $workload) (i32.const 4))
    (then (local.set $failure (call $prepare_periodic (local.get $slot)))))
  (if (i32.eq (local.get $workload) (i32.const 5))
    (then (local.set $failure (call $prepare_samples (local.get $slot)))))
  (if (i32.eqz (local.get $failure))
    (then
      (i32.store (local.get $slot) (local.get $workload))
      (global.set $prepared (i32.add (global.get $prepared) (i32.const 1)))))
  (local.get $failure))

(func $run (param $slot i32) (param $operations i64) (result i32)
  (local $done i64) (local $end i64)
  (if (i64.eqz (local.get $operations)) (then (return (i32.const 0))))
  (if (i32.eq (i32.load (local.get $slot)) (i32.const 5))
    (then (return (call $run_samples (local.get $slot) (local.get $operations)))))
  (local.set $done (i64.load offset=8 (local.get $slot)))
  (local.set $end (i64.add (local.get $done) (local.get $operations)))
  (block $count
    (block $periodic
      (block $touch
        (block $call_out
          (block $empty
            (br_table $empty $empty $call_out $touch $periodic (i32.load (local.get $slot))))
          (loop $more
            (br_if $more (i64.ne (local.tee $done (i64.add (local.get $done) (i64.const 1))) (local.get $end))))
          (br $count))
        (loop $more
          ;; This is WASI's cheapest call, and it makes no system call.
          (if (call $args_sizes_get (i32.const 0) (i32.const 4)) (then (return (i32.const 496))))
          (br_if $more (i64.ne (local.tee $done (i64.add (local.get $done) (i64.const 1))) (local.get $end))))
        (br $count))
      (call $run_touch (local.get $slot) (local.get $operations))
      (return (i32.const 0)))
    (return (call $run_periodic (local.get $slot) (local.get $end))))
  (i64.store offset=8 (local.get $slot) (local.get $done))
  (i32.const 0))

(func $answer (param $slot i32)
  (if (i32.eq (i32.load (local.get $slot)) (i32.const 3))
    (then (return (call $answer_touch (local.get $slot)))))
  (call $reply (i32.const 0))
  (call $put_word (i64.load offset=8 (local.get $slot)))
  (if (i32.eq (i32.load (local.get $slot)) (i32.const 4))
    (then (call $put_periodic_evidence (local.get $slot))))
  (if (i32.eq (i32.load (local.get $slot)) (i32.const 5))
    (then (call $put_list (i32.load offset=4 (local.get $slot)) (i64.load offset=48 (local.get $slot))))))
