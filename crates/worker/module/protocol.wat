;; The WebAssembly module's side of the protocol in ../src/protocol.rs, through WASI.
;; The files of this folder are the fields of one module. It uses WebAssembly 1.0 only.
;;
;; Memory:      0  arguments and results of WASI calls
;;            256  texts, each ending in a 0
;;           1024  the request, decoded
;;           2048  input
;;           4096  output
;;          32768  256 slots of 128 bytes, as workloads.wat describes them
;;          65536  the workloads' own memory, which grows

(import "wasi_snapshot_preview1" "fd_read" (func $fd_read (param i32 i32 i32 i32) (result i32)))
(import "wasi_snapshot_preview1" "fd_write" (func $fd_write (param i32 i32 i32 i32) (result i32)))
(import "wasi_snapshot_preview1" "args_sizes_get" (func $args_sizes_get (param i32 i32) (result i32)))
(import "wasi_snapshot_preview1" "clock_time_get" (func $clock_time_get (param i32 i64 i32) (result i32)))
(import "wasi_snapshot_preview1" "poll_oneoff" (func $poll_oneoff (param i32 i32 i32 i32) (result i32)))

(memory (export "memory") 1)

(data (i32.const 256) "@sgx-bench:")
(data (i32.const 272) "0123456789abcdef")
(data (i32.const 320) "the request is malformed")
(data (i32.const 352) "no workload is prepared")
(data (i32.const 384) "WASI cannot lock memory")
(data (i32.const 416) "there is no such workload")
(data (i32.const 896) "empty\ncall_out\ntouch\nperiodic\nperiodic/samples")

(global $input_at (mut i32) (i32.const 0))
(global $input_end (mut i32) (i32.const 0))
(global $output_at (mut i32) (i32.const 4096))

;; The next byte of the input, or -1 at its end.
(func $next_byte (result i32)
  (if (i32.eq (global.get $input_at) (global.get $input_end))
    (then
      (i32.store (i32.const 0) (i32.const 2048))
      (i32.store (i32.const 4) (i32.const 2048))
      (if (call $fd_read (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 8)) (then unreachable))
      (if (i32.eqz (i32.load (i32.const 8))) (then (return (i32.const -1))))
      (global.set $input_at (i32.const 0))
      (global.set $input_end (i32.load (i32.const 8)))))
  (global.set $input_at (i32.add (global.get $input_at) (i32.const 1)))
  (i32.load8_u offset=2047 (global.get $input_at)))

;; Decodes a line, and returns the request's length, or -1 at the end of the input.
(func $read_request (result i32)
  (local $byte i32) (local $digits i32) (local $at i32)
  (loop $more
    (local.set $byte (call $next_byte))
    (if (i32.lt_s (local.get $byte) (i32.const 0)) (then (return (i32.const -1))))
    ;; White space is skipped, and so is anything that would not fit.
    (if (i32.and (i32.gt_u (local.get $byte) (i32.const 32)) (i32.lt_u (local.get $digits) (i32.const 2048)))
      (then
        (local.set $at (i32.shr_u (local.get $digits) (i32.const 1)))
        (i32.store8 offset=1024 (local.get $at)
          (i32.add
            (i32.shl (i32.load8_u offset=1024 (local.get $at)) (i32.const 4))
            (i32.add
              (i32.and (local.get $byte) (i32.const 15))
              (i32.mul (i32.shr_u (local.get $byte) (i32.const 6)) (i32.const 9)))))
        (local.set $digits (i32.add (local.get $digits) (i32.const 1)))))
    (br_if $more (i32.ne (local.get $byte) (i32.const 10))))
  (i32.shr_u (local.get $digits) (i32.const 1)))

(func $flush
  (local $from i32)
  (local.set $from (i32.const 4096))
  (loop $more
    (i32.store (i32.const 0) (local.get $from))
    (i32.store (i32.const 4) (i32.sub (global.get $output_at) (local.get $from)))
    (if (call $fd_write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8)) (then unreachable))
    (local.set $from (i32.add (local.get $from) (i32.load (i32.const 8))))
    (br_if $more (i32.lt_u (local.get $from) (global.get $output_at))))
  (global.set $output_at (i32.const 4096)))

(func $put_character (param $character i32)
  (if (i32.eq (global.get $output_at) (i32.const 32768)) (then (call $flush)))
  (i32.store8 (global.get $output_at) (local.get $character))
  (global.set $output_at (i32.add (global.get $output_at) (i32.const 1))))

(func $put_byte (param $byte i32)
  (call $put_character (i32.load8_u offset=272 (i32.shr_u (local.get $byte) (i32.const 4))))
  (call $put_character (i32.load8_u offset=272 (i32.and (local.get $byte) (i32.const 15)))))

(func $put_bytes (param $at i32) (param $length i32)
  (block $done
    (loop $more
      (br_if $done (i32.eqz (local.get $length)))
      (call $put_byte (i32.load8_u (local.get $at)))
      (local.set $at (i32.add (local.get $at) (i32.const 1)))
      (local.set $length (i32.sub (local.get $length) (i32.const 1)))
      (br $more))))

(func $put_word (param $word i64)
  (i64.store (i32.const 16) (local.get $word))
  (call $put_bytes (i32.const 16) (i32.const 8)))

(func $put_text (param $at i32)
  (loop $more
    (call $put_byte (i32.load8_u (local.get $at)))
    (br_if $more (i32.load8_u (local.tee $at (i32.add (local.get $at) (i32.const 1)))))))

;; Begins a reply. 0 means success, and any other value is the address of an error message.
(func $reply (param $failure i32)
  (i64.store (i32.const 4096) (i64.load (i32.const 256)))
  (i32.store (i32.const 4104) (i32.load (i32.const 264)))
  (global.set $output_at (i32.const 4107))
  (call $put_byte (i32.ne (local.get $failure) (i32.const 0)))
  (if (local.get $failure) (then (call $put_text (local.get $failure)))))

;; The number, from 1, of the workload whose name follows the request's four arguments, or 0.
(func $named_workload (param $length i32) (result i32)
  (local $listed i32) (local $at i32) (local $number i32) (local $same i32) (local $byte i32)
  (local.set $listed (i32.const 896))
  (loop $names
    (local.set $number (i32.add (local.get $number) (i32.const 1)))
    (local.set $at (i32.const 34))
    (local.set $same (i32.const 1))
    (loop $letters
      (local.set $byte (i32.load8_u (local.get $listed)))
      (local.set $listed (i32.add (local.get $listed) (i32.const 1)))
      (if (i32.gt_u (local.get $byte) (i32.const 10))
        (then
          (local.set $same
            (i32.and (local.get $same) (i32.eq (local.get $byte) (i32.load8_u offset=1024 (local.get $at)))))
          (local.set $at (i32.add (local.get $at) (i32.const 1)))
          (br $letters))))
    (if (i32.and (local.get $same) (i32.eq (local.get $at) (local.get $length)))
      (then (return (local.get $number))))
    (br_if $names (local.get $byte)))
  (i32.const 0))

;; The reply holds the nanoseconds that it took.
(func $run_and_reply (param $slot i32) (param $operations i64)
  (local $time i64) (local $failure i32)
  (local.set $time (call $now))
  (local.set $failure (call $run (local.get $slot) (local.get $operations)))
  (local.set $time (i64.sub (call $now) (local.get $time)))
  (call $reply (local.get $failure))
  (if (i32.eqz (local.get $failure)) (then (call $put_word (local.get $time)))))

(func $handle (param $length i32)
  (local $slot i32) (local $workload i32)
  (local.set $slot (i32.add (i32.const 32768) (i32.shl (i32.load8_u (i32.const 1025)) (i32.const 7))))
  (block $malformed
    (br_if $malformed (i32.lt_u (local.get $length) (i32.const 2)))
    (block $lock_memory
      (block $release
        (block $unprepared
          (block $answer
            (block $run
              (block $prepare
                (block $hello
                  (br_table $hello $prepare $run $answer $release $lock_memory $malformed
                    (i32.load8_u (i32.const 1024))))
                (call $reply (i32.const 0))
                ;; The protocol's version.
                (call $put_word (i64.const 1))
                (return (call $put_text (i32.const 896))))
              (local.set $workload (call $named_workload (local.get $length)))
              (if (i32.eqz (local.get $workload)) (then (return (call $reply (i32.const 416)))))
              (return (call $reply (call $prepare (local.get $slot) (local.get $workload) (i32.const 1026)))))
            (br_if $malformed (i32.ne (local.get $length) (i32.const 10)))
            (br_if $unprepared (i32.eqz (i32.load (local.get $slot))))
            (return (call $run_and_reply (local.get $slot) (i64.load (i32.const 1026)))))
          (br_if $unprepared (i32.eqz (i32.load (local.get $slot))))
          (return (call $answer (local.get $slot))))
        (return (call $reply (i32.const 352))))
      (call $release (local.get $slot))
      (return (call $reply (i32.const 0))))
    (return (call $reply (i32.const 384))))
  (call $reply (i32.const 320)))

(func (export "_start")
  (local $length i32)
  (loop $requests
    (if (i32.lt_s (local.tee $length (call $read_request)) (i32.const 0)) (then (return)))
    (call $handle (local.get $length))
    (call $put_character (i32.const 10))
    (call $flush)
    (br $requests)))
