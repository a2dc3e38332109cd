#include "backend/cpu/standalone_runtime.h"

#include "loops/buffers/size_queries.h"
#include "runtime/context.h"

namespace adjoin::cpu {
namespace {

using runtime::Context;

// The text spells these out.
static_assert(offsetof(Context, allocate_result) == 16 && offsetof(Context, dot) == 32 &&
              offsetof(Context, poll) == 64 && offsetof(Context, details) == 88 &&
              sizeof(Context) == 120);
static_assert(loops::workspace_unit == 64 && loops::worker_bytes == 192);

constexpr std::string_view memory = R"(
; The five services, three that are not offered, poll, calls until a poll, the stack's limit, details.
; Then: 7 the top of the workspace, 8 its end, 9 the last block, 10 the results, 11 the call's record,
; 12 a worker's status, 13 whether it is a worker.
%Context = type { ptr, ptr, ptr, ptr, [4 x ptr], { ptr, i64, ptr }, [4 x i64],
                  ptr, ptr, ptr, ptr, ptr, i32, i32 }
%Record = type { ptr, ptr, i64, ptr, [4 x i64] }
; The block before it, and whether it has been released.
%Block = type { ptr, i64 }

define internal ptr @adjoin.allocate(ptr %c, i64 %bytes) nounwind {
  %top.at = getelementptr %Context, ptr %c, i32 0, i32 7
  %end.at = getelementptr %Context, ptr %c, i32 0, i32 8
  %last.at = getelementptr %Context, ptr %c, i32 0, i32 9
  %top = load ptr, ptr %top.at
  %from = load i64, ptr %top.at
  %to = load i64, ptr %end.at
  %room = sub i64 %to, %from
  %padded = add i64 %bytes, 127
  %need = and i64 %padded, -64
  %fits = icmp sle i64 %need, %room
  br i1 %fits, label %take, label %full
take:
  %last = load ptr, ptr %last.at
  %partial = insertvalue %Block zeroinitializer, ptr %last, 0
  store %Block %partial, ptr %top
  store ptr %top, ptr %last.at
  %next = getelementptr i8, ptr %top, i64 %need
  store ptr %next, ptr %top.at
  %memory = getelementptr i8, ptr %top, i64 64
  ret ptr %memory
full:
  ret ptr null
}

define internal void @adjoin.release(ptr %c, ptr %memory) nounwind {
  %top.at = getelementptr %Context, ptr %c, i32 0, i32 7
  %last.at = getelementptr %Context, ptr %c, i32 0, i32 9
  %is.null = icmp eq ptr %memory, null
  br i1 %is.null, label %done, label %mark
mark:
  %flag.at = getelementptr i8, ptr %memory, i64 -56
  store i64 1, ptr %flag.at
  br label %look
look:
  %last = load ptr, ptr %last.at
  %is.empty = icmp eq ptr %last, null
  br i1 %is.empty, label %done, label %test
test:
  %block = load %Block, ptr %last
  %flag = extractvalue %Block %block, 1
  %is.live = icmp eq i64 %flag, 0
  br i1 %is.live, label %done, label %pop
pop:
  %before = extractvalue %Block %block, 0
  store ptr %last, ptr %top.at
  store ptr %before, ptr %last.at
  br label %look
done:
  ret void
}

; An empty result may have no buffer, but null would mean a failure.
define internal ptr @adjoin.result(ptr %c, i64 %number, ptr %shape) nounwind {
  %results.at = getelementptr %Context, ptr %c, i32 0, i32 10
  %results = load ptr, ptr %results.at
  %at = getelementptr ptr, ptr %results, i64 %number
  %result = load ptr, ptr %at
  %is.null = icmp eq ptr %result, null
  %buffer = select i1 %is.null, ptr %c, ptr %result
  ret ptr %buffer
}

; Gives the context this workspace, and what the call allows of this thread's stack.
define internal void @adjoin.furnish(ptr %c, ptr %start, i64 %bytes) nounwind {
entry:
  %address = ptrtoint ptr %start to i64
  %negated = sub i64 0, %address
  %gap = and i64 %negated, 63
  %top = getelementptr i8, ptr %start, i64 %gap
  %end = getelementptr i8, ptr %start, i64 %bytes
  %top.at = getelementptr %Context, ptr %c, i32 0, i32 7
  %end.at = getelementptr %Context, ptr %c, i32 0, i32 8
  %last.at = getelementptr %Context, ptr %c, i32 0, i32 9
  store ptr %top, ptr %top.at
  store ptr %end, ptr %end.at
  store ptr null, ptr %last.at
  %record.at = getelementptr %Context, ptr %c, i32 0, i32 11
  %record = load ptr, ptr %record.at
  %asked.at = getelementptr %Record, ptr %record, i32 0, i32 2
  %asked = load i64, ptr %asked.at
  %is.default = icmp eq i64 %asked, 0
  %allowed = select i1 %is.default, i64 1048576, i64 %asked
  %stack = call ptr @llvm.stacksave()
  %here = ptrtoint ptr %stack to i64
  %limit = call i64 @llvm.usub.sat.i64(i64 %here, i64 %allowed)
  %limit.at = getelementptr %Context, ptr %c, i32 0, i32 5, i32 2
  store i64 %limit, ptr %limit.at
  ret void
}
)";

constexpr std::string_view calls = R"(
define internal i32 @adjoin.poll(ptr %c) nounwind {
  %count.at = getelementptr %Context, ptr %c, i32 0, i32 5, i32 1
  store i64 4096, ptr %count.at
  %record.at = getelementptr %Context, ptr %c, i32 0, i32 11
  %record = load ptr, ptr %record.at
  %should.stop = load ptr, ptr %record
  %is.null = icmp eq ptr %should.stop, null
  br i1 %is.null, label %go.on, label %ask
ask:
  %user.at = getelementptr %Record, ptr %record, i32 0, i32 1
  %user = load ptr, ptr %user.at
  %answer = call i32 %should.stop(ptr %user)
  ret i32 %answer
go.on:
  ret i32 0
}

define internal i32 @adjoin.run_range(ptr %c, ptr %task, ptr %captures, i64 %first, i64 %end) nounwind {
entry:
  br label %loop
loop:
  %chunk = phi i64 [ %first, %entry ], [ %next, %run ]
  %status = phi i32 [ 0, %entry ], [ %own, %run ]
  %is.left = icmp slt i64 %chunk, %end
  %is.well = icmp eq i32 %status, 0
  %goes.on = and i1 %is.left, %is.well
  br i1 %goes.on, label %run, label %done
run:
  %own = call i32 %task(ptr %c, ptr %captures, i64 %chunk)
  %next = add i64 %chunk, 1
  br label %loop
done:
  ret i32 %status
}

; No buffer that has elements is null, and no output overlaps a buffer before it.
define internal i1 @adjoin.buffers_fit(ptr %addresses, ptr %counts, i64 %first.output, i64 %count) nounwind {
entry:
  br label %outer
outer:
  %k = phi i64 [ 0, %entry ], [ %next.k, %advance ]
  %is.left = icmp ult i64 %k, %count
  br i1 %is.left, label %own, label %fit
own:
  %start.at = getelementptr i64, ptr %addresses, i64 %k
  %bytes.at = getelementptr i64, ptr %counts, i64 %k
  %start = load i64, ptr %start.at
  %bytes = load i64, ptr %bytes.at
  %end = add i64 %start, %bytes
  %is.empty = icmp eq i64 %bytes, 0
  br i1 %is.empty, label %advance, label %present
present:
  %is.null = icmp eq i64 %start, 0
  %is.input = icmp ult i64 %k, %first.output
  %others = select i1 %is.input, i64 0, i64 %k
  br i1 %is.null, label %unfit, label %inner
inner:
  %j = phi i64 [ 0, %present ], [ %next.j, %other ]
  %has.other = icmp ult i64 %j, %others
  br i1 %has.other, label %other, label %advance
other:
  %from.at = getelementptr i64, ptr %addresses, i64 %j
  %length.at = getelementptr i64, ptr %counts, i64 %j
  %from = load i64, ptr %from.at
  %length = load i64, ptr %length.at
  %to = add i64 %from, %length
  %low = call i64 @llvm.umax.i64(i64 %start, i64 %from)
  %high = call i64 @llvm.umin.i64(i64 %end, i64 %to)
  %overlaps = icmp ult i64 %low, %high
  %next.j = add i64 %j, 1
  br i1 %overlaps, label %unfit, label %inner
advance:
  %next.k = add i64 %k, 1
  br label %outer
fit:
  ret i1 true
unfit:
  ret i1 false
}

define internal i32 @adjoin.refuse(ptr %failures, i32 %number, ptr %record) nounwind {
  %at = getelementptr { i64, ptr }, ptr %failures, i32 %number
  %failure = load { i64, ptr }, ptr %at
  %is.null = icmp eq ptr %record, null
  br i1 %is.null, label %done, label %tell
tell:
  %message = extractvalue { i64, ptr } %failure, 1
  %message.at = getelementptr %Record, ptr %record, i32 0, i32 3
  store ptr %message, ptr %message.at
  br label %done
done:
  %wide = extractvalue { i64, ptr } %failure, 0
  %status = trunc i64 %wide to i32
  ret i32 %status
}

define internal i32 @adjoin.call(ptr %entry, ptr %arguments, ptr %results, ptr %workspace, i64 %bytes,
                                 ptr %failures, ptr %given) nounwind {
start:
  %c = alloca %Context
  %blank = alloca %Record
  store { ptr, ptr, i64 } zeroinitializer, ptr %blank
  %has.record = icmp ne ptr %given, null
  %record = select i1 %has.record, ptr %given, ptr %blank
  store { ptr, ptr, ptr, ptr, ptr } { ptr @adjoin.allocate, ptr @adjoin.release, ptr @adjoin.result,
                                      ptr @adjoin.parallel_for, ptr @adjoin.dot }, ptr %c
  %poll.at = getelementptr %Context, ptr %c, i32 0, i32 5, i32 0
  %details.at = getelementptr %Context, ptr %c, i32 0, i32 6
  %results.at = getelementptr %Context, ptr %c, i32 0, i32 10
  %record.at = getelementptr %Context, ptr %c, i32 0, i32 11
  %worker.at = getelementptr %Context, ptr %c, i32 0, i32 13
  store ptr @adjoin.poll, ptr %poll.at
  store [4 x i64] zeroinitializer, ptr %details.at
  store ptr %results, ptr %results.at
  store ptr %record, ptr %record.at
  store i32 0, ptr %worker.at
  %has.none = icmp eq ptr %workspace, null
  %most = call i64 @llvm.umin.i64(i64 %bytes, i64 281474976710656)
  %usable = select i1 %has.none, i64 0, i64 %most
  call void @adjoin.furnish(ptr %c, ptr %workspace, i64 %usable)
  %answer = call i32 @adjoin.poll(ptr %c)
  %stops = icmp ne i32 %answer, 0
  br i1 %stops, label %failed, label %run
run:
  %site = call i32 %entry(ptr %c, ptr %arguments, ptr %results)
  %is.well = icmp eq i32 %site, 0
  br i1 %is.well, label %done, label %failed
failed:
  %number = phi i32 [ 0, %start ], [ %site, %run ]
  %details = load [4 x i64], ptr %details.at
  %told.at = getelementptr %Record, ptr %record, i32 0, i32 4
  store [4 x i64] %details, ptr %told.at
  %status = call i32 @adjoin.refuse(ptr %failures, i32 %number, ptr %record)
  ret i32 %status
done:
  ret i32 0
}
)";

constexpr std::string_view one_thread = R"(
define internal i32 @adjoin.parallel_for(ptr %c, ptr %task, ptr %captures, i64 %chunks) nounwind {
  %status = call i32 @adjoin.run_range(ptr %c, ptr %task, ptr %captures, i64 0, i64 %chunks)
  ret i32 %status
}
)";

/// Each worker takes a run of chunks, and an equal share of what is left of the workspace. The
/// first worker that failed is reported. GNU's and LLVM's OpenMP both have these entry points.
constexpr std::string_view several_threads = R"(
declare void @GOMP_parallel(ptr, ptr, i32, i32)
declare i32 @omp_get_thread_num()
declare i32 @omp_get_num_threads()

; The context, task, captures, chunks, workers, and the bytes of a share.
%Job = type { ptr, ptr, ptr, i64, i64, i64 }

define internal ptr @adjoin.worker_context(ptr %c, i64 %share, i64 %worker) nounwind {
  %top.at = getelementptr %Context, ptr %c, i32 0, i32 7
  %top = load ptr, ptr %top.at
  %offset = mul i64 %share, %worker
  %own = getelementptr i8, ptr %top, i64 %offset
  ret ptr %own
}

define internal void @adjoin.work(ptr %job.at) nounwind {
entry:
  %job = load %Job, ptr %job.at
  %c = extractvalue %Job %job, 0
  %task = extractvalue %Job %job, 1
  %captures = extractvalue %Job %job, 2
  %chunks = extractvalue %Job %job, 3
  %workers = extractvalue %Job %job, 4
  %share = extractvalue %Job %job, 5
  %thread = call i32 @omp_get_thread_num()
  %threads = call i32 @omp_get_num_threads()
  %first.worker = zext i32 %thread to i64
  %step = zext i32 %threads to i64
  br label %loop
loop:
  %worker = phi i64 [ %first.worker, %entry ], [ %next, %run ]
  %is.left = icmp ult i64 %worker, %workers
  br i1 %is.left, label %run, label %done
run:
  %own = call ptr @adjoin.worker_context(ptr %c, i64 %share, i64 %worker)
  %copy = load %Context, ptr %c
  %marked = insertvalue %Context %copy, i32 1, 13
  store %Context %marked, ptr %own
  %start = getelementptr i8, ptr %own, i64 192
  %bytes = sub i64 %share, 192
  call void @adjoin.furnish(ptr %own, ptr %start, i64 %bytes)
  %before = mul i64 %chunks, %worker
  %after = add i64 %before, %chunks
  %first = udiv i64 %before, %workers
  %end = udiv i64 %after, %workers
  %status = call i32 @adjoin.run_range(ptr %own, ptr %task, ptr %captures, i64 %first, i64 %end)
  %status.at = getelementptr %Context, ptr %own, i32 0, i32 12
  store i32 %status, ptr %status.at
  %next = add i64 %worker, %step
  br label %loop
done:
  ret void
}

define internal i32 @adjoin.parallel_for(ptr %c, ptr %task, ptr %captures, i64 %chunks) nounwind {
entry:
  %job.at = alloca %Job
  %context = load %Context, ptr %c
  %top = extractvalue %Context %context, 7
  %end = extractvalue %Context %context, 8
  %mark = extractvalue %Context %context, 13
  %from = ptrtoint ptr %top to i64
  %to = ptrtoint ptr %end to i64
  %room = sub i64 %to, %from
  %threads = load i64, ptr @adjoin.threads
  %even = sdiv i64 %room, %threads
  %share = and i64 %even, -64
  %workers = call i64 @llvm.smin.i64(i64 %chunks, i64 %threads)
  %is.worker = icmp ne i32 %mark, 0
  %is.short = icmp slt i64 %chunks, 2
  %is.cramped = icmp slt i64 %share, 192
  %is.pointless = or i1 %is.worker, %is.short
  %stays = or i1 %is.pointless, %is.cramped
  br i1 %stays, label %alone, label %fork
alone:
  %only = call i32 @adjoin.run_range(ptr %c, ptr %task, ptr %captures, i64 0, i64 %chunks)
  ret i32 %only
fork:
  %job.0 = insertvalue %Job poison, ptr %c, 0
  %job.1 = insertvalue %Job %job.0, ptr %task, 1
  %job.2 = insertvalue %Job %job.1, ptr %captures, 2
  %job.3 = insertvalue %Job %job.2, i64 %chunks, 3
  %job.4 = insertvalue %Job %job.3, i64 %workers, 4
  %job = insertvalue %Job %job.4, i64 %share, 5
  store %Job %job, ptr %job.at
  %team = trunc i64 %workers to i32
  call void @GOMP_parallel(ptr @adjoin.work, ptr %job.at, i32 %team, i32 0)
  br label %loop
loop:
  %worker = phi i64 [ 0, %fork ], [ %next, %look ]
  %is.left = icmp ult i64 %worker, %workers
  br i1 %is.left, label %look, label %done
look:
  %own = call ptr @adjoin.worker_context(ptr %c, i64 %share, i64 %worker)
  %after = load %Context, ptr %own
  %status = extractvalue %Context %after, 12
  %is.well = icmp eq i32 %status, 0
  %next = add i64 %worker, 1
  br i1 %is.well, label %loop, label %failed
failed:
  %details = extractvalue %Context %after, 6
  %details.at = getelementptr %Context, ptr %c, i32 0, i32 6
  store [4 x i64] %details, ptr %details.at
  ret i32 %status
done:
  ret i32 0
}
)";

/// Every dot has been generated.
constexpr std::string_view no_blas = R"(
define internal i32 @adjoin.dot(ptr %c, ptr %call) nounwind {
  ret i32 1
}
)";

constexpr std::string_view blas = R"(
declare void @cblas_sgemm(i32, i32, i32, i32, i32, i32, float, ptr, i32, ptr, i32, float, ptr, i32)
declare void @cblas_dgemm(i32, i32, i32, i32, i32, i32, double, ptr, i32, ptr, i32, double, ptr, i32)

; runtime::DotCall
%Dot = type { i64, i64, i64, i64, i64, i64, ptr, ptr, ptr, ptr }

define internal i32 @adjoin.dot(ptr %c, ptr %call) nounwind {
entry:
  %dot = load %Dot, ptr %call
  %element = extractvalue %Dot %dot, 0
  %a.flag = extractvalue %Dot %dot, 1
  %b.flag = extractvalue %Dot %dot, 2
  %rows = extractvalue %Dot %dot, 3
  %columns = extractvalue %Dot %dot, 4
  %depth = extractvalue %Dot %dot, 5
  %a = extractvalue %Dot %dot, 6
  %b = extractvalue %Dot %dot, 7
  %product = extractvalue %Dot %dot, 8
  %bias = extractvalue %Dot %dot, 9
  %has.bias = icmp ne ptr %bias, null
  %biased.rows = select i1 %has.bias, i64 %rows, i64 0
  %row.bytes = mul i64 %columns, %element
  %sides = or i64 %rows, %columns
  %sizes = or i64 %sides, %depth
  %is.huge = icmp ugt i64 %sizes, 2147483647
  br i1 %is.huge, label %refuse, label %loop
loop:
  %row = phi i64 [ 0, %entry ], [ %next, %fill ]
  %is.left = icmp ult i64 %row, %biased.rows
  br i1 %is.left, label %fill, label %multiply
fill:
  %offset = mul i64 %row, %row.bytes
  %at = getelementptr i8, ptr %product, i64 %offset
  call void @llvm.memcpy.p0.p0.i64(ptr %at, ptr %bias, i64 %row.bytes, i1 false)
  %next = add i64 %row, 1
  br label %loop
multiply:
  %m = trunc i64 %rows to i32
  %n = trunc i64 %columns to i32
  %k = trunc i64 %depth to i32
  %a.turned = icmp ne i64 %a.flag, 0
  %b.turned = icmp ne i64 %b.flag, 0
  %a.form = select i1 %a.turned, i32 112, i32 111
  %b.form = select i1 %b.turned, i32 112, i32 111
  %a.row = select i1 %a.turned, i32 %m, i32 %k
  %b.row = select i1 %b.turned, i32 %k, i32 %n
  %lda = call i32 @llvm.smax.i32(i32 %a.row, i32 1)
  %ldb = call i32 @llvm.smax.i32(i32 %b.row, i32 1)
  %ldc = call i32 @llvm.smax.i32(i32 %n, i32 1)
  %is.single = icmp eq i64 %element, 4
  br i1 %is.single, label %single, label %double
single:
  %kept.32 = uitofp i1 %has.bias to float
  call void @cblas_sgemm(i32 101, i32 %a.form, i32 %b.form, i32 %m, i32 %n, i32 %k, float 1.0,
                         ptr %a, i32 %lda, ptr %b, i32 %ldb, float %kept.32, ptr %product, i32 %ldc)
  ret i32 0
double:
  %kept.64 = uitofp i1 %has.bias to double
  call void @cblas_dgemm(i32 101, i32 %a.form, i32 %b.form, i32 %m, i32 %n, i32 %k, double 1.0,
                         ptr %a, i32 %lda, ptr %b, i32 %ldb, double %kept.64, ptr %product, i32 %ldc)
  ret i32 0
refuse:
  ret i32 1
}
)";

/// LLVM calls these by name where the processor has no instruction, and they are not in libc.
constexpr std::string_view halves = R"(
@llvm.used = appending global [2 x ptr] [ptr @__extendhfsf2, ptr @__truncsfhf2], section "llvm.metadata"

define internal float @__extendhfsf2(half %x) nounwind {
  %narrow = bitcast half %x to i16
  %bits = sext i16 %narrow to i32
  %sign = and i32 %bits, -2147483648
  %magnitude = and i32 %bits, 32767
  %shifted = shl i32 %magnitude, 13
  %normal = add i32 %shifted, 939524096
  %special = or i32 %shifted, 2139095040
  %count = uitofp i32 %magnitude to float
  %small = fmul float %count, 0x3E70000000000000
  %subnormal = bitcast float %small to i32
  %is.special = icmp uge i32 %magnitude, 31744
  %is.subnormal = icmp ult i32 %magnitude, 1024
  %large = select i1 %is.special, i32 %special, i32 %normal
  %unsigned = select i1 %is.subnormal, i32 %subnormal, i32 %large
  %all = or i32 %unsigned, %sign
  %wide = bitcast i32 %all to float
  ret float %wide
}

; Adding a half leaves the rounded subnormal in the lowest bits.
define internal half @__truncsfhf2(float %x) nounwind {
  %bits = bitcast float %x to i32
  %magnitude = and i32 %bits, 2147483647
  %high = lshr i32 %bits, 16
  %sign = and i32 %high, 32768
  %size = bitcast i32 %magnitude to float
  %aligned = fadd float %size, 0.5
  %aligned.bits = bitcast float %aligned to i32
  %subnormal = sub i32 %aligned.bits, 1056964608
  %kept = lshr i32 %magnitude, 13
  %odd = and i32 %kept, 1
  %rebased = add i32 %magnitude, -939520001
  %rounded = add i32 %rebased, %odd
  %normal = lshr i32 %rounded, 13
  %is.nan = icmp ugt i32 %magnitude, 2139095040
  %is.huge = icmp uge i32 %magnitude, 1199570944
  %is.subnormal = icmp ult i32 %magnitude, 947912704
  %special = select i1 %is.nan, i32 32256, i32 31744
  %finite = select i1 %is.subnormal, i32 %subnormal, i32 %normal
  %unsigned = select i1 %is.huge, i32 %special, i32 %finite
  %all = or i32 %unsigned, %sign
  %narrow = trunc i32 %all to i16
  %half = bitcast i16 %narrow to half
  ret half %half
}
)";

}  // namespace

std::string standalone_runtime(const StandaloneOptions& options) {
  return fmt::format("@adjoin.threads = internal constant i64 {}\n{}{}{}{}{}", options.threads,
                     memory, calls, options.threads > 1 ? several_threads : one_thread,
                     options.uses_blas ? blas : no_blas,
                     options.target.converts_halves ? "" : halves);
}

}  // namespace adjoin::cpu
