//! The exports behind `io.sluice.spark.jni.Native`. Each unwraps its arguments and calls safe code
//! inside [`guarded`], so that no error or panic crosses the boundary.

mod allocator;
mod calendars;
mod failure;
mod hadoop;
mod keys;
mod logging;
mod producer;
mod testing;
mod threads;
mod variants;

use arrow_array::ffi::FFI_ArrowArray;
use jni::objects::{JByteArray, JClass, JLongArray, JObject, JString};
use jni::sys::{jboolean, jint, jlong};
use jni::{Env, EnvUnowned, JavaVM, jni_sig, jni_str};
use sluice_core::base::host::Host;
use sluice_core::base::json::from_json;
use sluice_core::base::metrics::LABELS;
use sluice_core::spec::Split;
use sluice_core::{EvaluatedRows, PartialAggregate, Scan, Task};

use calendars::JvmCalendars;
use failure::{Failure, guarded};
use hadoop::JvmFile;
use keys::JvmKeys;
use producer::{Operator, Producer};
use variants::JvmVariantCasts;

/// A boxed [`Producer`], as the JVM holds it. `NativeOperator` passes only a handle that a `create`
/// returned and `close` has not taken, and never from two threads at once.
#[repr(transparent)]
pub struct Handle(jlong);

impl Handle {
    fn new(producer: Producer) -> Self {
        Self(Box::into_raw(Box::new(producer)) as jlong)
    }

    fn producer(&mut self) -> &mut Producer {
        // SAFETY: handles come only from the JVM, which keeps the rule above.
        unsafe { &mut *(self.0 as *mut Producer) }
    }

    fn free(self) {
        // SAFETY: the JVM closes a handle once, and does not use it again.
        drop(unsafe { Box::from_raw(self.0 as *mut Producer) });
    }
}

fn to_java<'local>(env: &mut Env<'local>, text: String) -> Result<JString<'local>, Failure> {
    Ok(env.new_string(text)?)
}

fn to_split(
    env: &Env,
    json: &JByteArray,
    file: &JObject,
    keys: &JObject,
) -> Result<Split, Failure> {
    let (hadoop, keys) = (JvmFile::of(env, file)?, JvmKeys::of(env, keys)?);
    Ok(Split { hadoop, keys, ..from_json(&env.convert_byte_array(json)?)? })
}

/// Runs inside an export, so the thread has the task's context and our class loader.
fn is_killed(vm: &JavaVM) -> bool {
    let asked = threads::with_jvm(vm, |env| {
        let class = jni_str!("io/sluice/spark/jni/Native");
        env.call_static_method(class, jni_str!("isTaskKilled"), jni_sig!("()Z"), &[])?.z()
    });
    asked.unwrap_or(false)
}

#[unsafe(no_mangle)]
pub extern "system" fn JNI_OnLoad(_: *mut jni::sys::JavaVM, _: *mut std::ffi::c_void) -> jint {
    allocator::avoid_huge_pages();
    testing::read_environment();
    jni::sys::JNI_VERSION_1_8
}

#[unsafe(no_mangle)]
pub extern "system" fn Java_io_sluice_spark_jni_Native_create<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    plan: JByteArray<'local>,
    layout: JByteArray<'local>,
    log_level: jint,
) -> jlong {
    guarded(env, |env| {
        logging::forward(env, log_level)?;
        let plan = from_json(&env.convert_byte_array(&plan)?)?;
        let layout = from_json(&env.convert_byte_array(&layout)?)?;
        let vm = env.get_java_vm()?;
        let calendars = Box::new(JvmCalendars(vm.clone()));
        let variant_casts = Box::new(JvmVariantCasts(vm.clone()));
        let is_killed = Box::new(move || is_killed(&vm));
        let scan = Scan::new(plan, Host { calendars, variant_casts, is_killed })?;
        Ok(Handle::new(Producer::new(Operator::Scan(Box::new(Task::new(scan))), layout)).0)
    })
}

#[unsafe(no_mangle)]
pub extern "system" fn Java_io_sluice_spark_jni_Native_trust<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    roots: JByteArray<'local>,
) {
    guarded(env, |env| Ok(sluice_core::storage::remote::trust(&env.convert_byte_array(&roots)?)?))
}

#[unsafe(no_mangle)]
pub extern "system" fn Java_io_sluice_spark_jni_Native_addJoinFilter<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    mut handle: Handle,
    column: JByteArray<'local>,
    header: JByteArray<'local>,
    words: JLongArray<'local>,
) -> jboolean {
    guarded(env, |env| {
        let column = from_json(&env.convert_byte_array(&column)?)?;
        let header = from_json(&env.convert_byte_array(&header)?)?;
        let fill = |bits: &mut [i64]| Ok(words.get_region(env, 0, bits)?);
        handle.producer().task()?.scan.add_join_filter(column, &header, fill)
    })
}

#[unsafe(no_mangle)]
pub extern "system" fn Java_io_sluice_spark_jni_Native_takeJoinDrops<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    mut handle: Handle,
    rows: JLongArray<'local>,
) {
    guarded(env, |env| {
        Ok(rows.set_region(env, 0, &handle.producer().task()?.scan.take_join_drops())?)
    })
}

#[unsafe(no_mangle)]
pub extern "system" fn Java_io_sluice_spark_jni_Native_queueSplit<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    mut handle: Handle,
    split: JByteArray<'local>,
    file: JObject<'local>,
    keys: JObject<'local>,
) {
    guarded(env, |env| {
        let split = to_split(env, &split, &file, &keys)?;
        testing::panic_if_asked(&split.name);
        handle.producer().task()?.queue(split);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "system" fn Java_io_sluice_spark_jni_Native_openNextSplit<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    mut handle: Handle,
) {
    guarded(env, |_| Ok(handle.producer().task()?.open_next()?))
}

#[unsafe(no_mangle)]
pub extern "system" fn Java_io_sluice_spark_jni_Native_selectRows<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    mut handle: Handle,
    vector: JByteArray<'local>,
    keeps_marked: jboolean,
) {
    guarded(env, |env| {
        Ok(handle
            .producer()
            .task()?
            .select_rows(&env.convert_byte_array(&vector)?, keeps_marked)?)
    })
}

#[unsafe(no_mangle)]
pub extern "system" fn Java_io_sluice_spark_jni_Native_deleteKeys<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    mut handle: Handle,
    key: jint,
    literals: JByteArray<'local>,
) {
    guarded(env, |env| {
        let values: Vec<_> = from_json(&env.convert_byte_array(&literals)?)?;
        Ok(handle.producer().task()?.delete_keys(key as usize, &values)?)
    })
}

#[unsafe(no_mangle)]
pub extern "system" fn Java_io_sluice_spark_jni_Native_nextBatch<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    mut handle: Handle,
) -> jlong {
    guarded(env, |_| {
        Ok(handle.producer().next_batch()?.map_or(0, |batch| &raw const *batch as jlong))
    })
}

#[unsafe(no_mangle)]
pub extern "system" fn Java_io_sluice_spark_jni_Native_createAggregate<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    plan: JByteArray<'local>,
    layout: JByteArray<'local>,
    task_slots: jint,
) -> jlong {
    guarded(env, |env| {
        let plan = from_json(&env.convert_byte_array(&plan)?)?;
        let aggregate = PartialAggregate::new(plan, task_slots.unsigned_abs().into())?;
        let layout = from_json(&env.convert_byte_array(&layout)?)?;
        Ok(Handle::new(Producer::new(Operator::Aggregate(Box::new(aggregate)), layout)).0)
    })
}

#[unsafe(no_mangle)]
pub extern "system" fn Java_io_sluice_spark_jni_Native_setParameters<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    mut handle: Handle,
    literals: JByteArray<'local>,
) {
    guarded(env, |env| {
        let parameters = from_json(&env.convert_byte_array(&literals)?)?;
        Ok(handle.producer().aggregate()?.set_parameters(parameters)?)
    })
}

#[unsafe(no_mangle)]
pub extern "system" fn Java_io_sluice_spark_jni_Native_feed<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    mut scan: Handle,
    mut aggregate: Handle,
) -> jlong {
    guarded(env, |_| {
        let batch = scan.producer().feed(aggregate.producer().aggregate()?)?;
        Ok(batch.map_or(0, |batch| &raw const *batch as jlong))
    })
}

#[unsafe(no_mangle)]
pub extern "system" fn Java_io_sluice_spark_jni_Native_addEvaluated<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    mut handle: Handle,
    words: JLongArray<'local>,
    nulls: JByteArray<'local>,
    cell_count: jint,
    bytes: JByteArray<'local>,
    byte_count: jint,
) {
    guarded(env, |env| {
        let (cell_count, byte_count) = (cell_count.max(0) as usize, byte_count.max(0) as usize);
        let mut rows = EvaluatedRows {
            words: vec![0; cell_count],
            nulls: vec![0; cell_count],
            bytes: vec![0; byte_count],
        };
        words.get_region(env, 0, &mut rows.words)?;
        nulls.get_region(env, 0, &mut rows.nulls)?;
        bytes.get_region(env, 0, bytemuck::cast_slice_mut(&mut rows.bytes))?;
        Ok(handle.producer().aggregate()?.add_evaluated(&rows)?)
    })
}

#[unsafe(no_mangle)]
pub extern "system" fn Java_io_sluice_spark_jni_Native_endInput<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    mut handle: Handle,
) {
    guarded(env, |_| {
        handle.producer().aggregate()?.end_input();
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "system" fn Java_io_sluice_spark_jni_Native_takeBatch<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    mut handle: Handle,
) -> jlong {
    guarded(env, |_| {
        Ok(handle.producer().take_batch().map_or(0, |batch| Box::into_raw(batch) as jlong))
    })
}

#[unsafe(no_mangle)]
pub extern "system" fn Java_io_sluice_spark_jni_Native_freeBatch<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    batch: jlong,
) {
    guarded(env, |_| {
        // SAFETY: the JVM passes only what `takeBatch` has returned, and each address once.
        drop(unsafe { Box::from_raw(batch as *mut FFI_ArrowArray) });
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "system" fn Java_io_sluice_spark_jni_Native_inferSchema<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    mut handle: Handle,
    split: JByteArray<'local>,
    file: JObject<'local>,
    keys: JObject<'local>,
) -> JString<'local> {
    guarded(env, |env| {
        let schema =
            handle.producer().task()?.infer_schema(&to_split(env, &split, &file, &keys)?)?;
        to_java(env, schema.to_string())
    })
}

#[unsafe(no_mangle)]
pub extern "system" fn Java_io_sluice_spark_jni_Native_metricLabels<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
) -> JString<'local> {
    guarded(env, |env| to_java(env, LABELS.join("\n")))
}

#[unsafe(no_mangle)]
pub extern "system" fn Java_io_sluice_spark_jni_Native_readMetrics<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    mut handle: Handle,
    values: JLongArray<'local>,
) {
    guarded(env, |env| {
        Ok(values.set_region(env, 0, &handle.producer().metrics().values().map(|v| v as jlong))?)
    })
}

#[unsafe(no_mangle)]
pub extern "system" fn Java_io_sluice_spark_jni_Native_close<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    handle: Handle,
) {
    guarded(env, |_| {
        handle.free();
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "system" fn Java_io_sluice_spark_jni_Native_takePeakBytes<'local>(
    _: EnvUnowned<'local>,
    _: JClass<'local>,
) -> jlong {
    allocator::take_peak() as jlong
}

#[unsafe(no_mangle)]
pub extern "system" fn Java_io_sluice_spark_jni_Native_readUsage<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    values: JLongArray<'local>,
) {
    let (reserved, scans) = sluice_core::base::memory::in_use();
    let usage = [scans as jlong, reserved as jlong, allocator::in_use() as jlong];
    guarded(env, |env| Ok(values.set_region(env, 0, &usage)?))
}
