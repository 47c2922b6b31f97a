//! The exports behind `io.sluice.spark.jni.Native`. Each unwraps its arguments and calls safe code
//! inside [`guarded`], so that no error or panic crosses the boundary.

mod calendars;
mod failure;
mod logging;
mod task_scan;

use jni::objects::{JByteArray, JClass, JLongArray, JString};
use jni::sys::{jint, jlong};
use jni::{Env, EnvUnowned};
use sluice_core::Scan;
use sluice_core::metrics::LABELS;
use sluice_core::request::from_json;

use calendars::JvmCalendars;
use failure::{Failure, guarded};
use task_scan::TaskScan;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A boxed [`TaskScan`], as the JVM holds it. `NativeScan` passes only a handle that `create`
/// returned and `close` has not taken, and never from two threads at once.
#[repr(transparent)]
pub struct Handle(jlong);

impl Handle {
    fn new(scan: TaskScan) -> Self {
        Self(Box::into_raw(Box::new(scan)) as jlong)
    }

    fn scan(&mut self) -> &mut TaskScan {
        // SAFETY: handles come only from the JVM, which keeps the rule above.
        unsafe { &mut *(self.0 as *mut TaskScan) }
    }

    fn free(self) {
        // SAFETY: the JVM closes a handle once, and does not use it again.
        drop(unsafe { Box::from_raw(self.0 as *mut TaskScan) });
    }
}

fn to_java<'local>(env: &mut Env<'local>, text: String) -> Result<JString<'local>, Failure> {
    Ok(env.new_string(text)?)
}

#[unsafe(no_mangle)]
pub extern "system" fn Java_io_sluice_spark_jni_Native_create<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    request: JByteArray<'local>,
    log_level: jint,
) -> jlong {
    guarded(env, |env| {
        logging::forward(env, log_level)?;
        let request = from_json(&env.convert_byte_array(&request)?)?;
        let scan = Scan::new(request, Box::new(JvmCalendars(env.get_java_vm()?)))?;
        Ok(Handle::new(TaskScan::new(scan)).0)
    })
}

#[unsafe(no_mangle)]
pub extern "system" fn Java_io_sluice_spark_jni_Native_openSplit<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    mut handle: Handle,
    split: JByteArray<'local>,
) {
    guarded(env, |env| Ok(handle.scan().open(&from_json(&env.convert_byte_array(&split)?)?)?))
}

#[unsafe(no_mangle)]
pub extern "system" fn Java_io_sluice_spark_jni_Native_nextBatch<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    mut handle: Handle,
) -> jlong {
    guarded(env, |_| Ok(handle.scan().next_batch()?.map_or(0, |batch| &raw const *batch as jlong)))
}

#[unsafe(no_mangle)]
pub extern "system" fn Java_io_sluice_spark_jni_Native_inferSchema<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    mut handle: Handle,
    split: JByteArray<'local>,
) -> JString<'local> {
    guarded(env, |env| {
        let file = handle.scan().scan.open_file(&from_json(&env.convert_byte_array(&split)?)?)?;
        to_java(env, file.infer_schema().to_string())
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
        Ok(values.set_region(env, 0, &handle.scan().scan.metrics().values().map(|v| v as jlong))?)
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
