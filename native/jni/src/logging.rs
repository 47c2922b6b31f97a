//! Sends `tracing` events to Spark's log. With no subscriber, `tracing` emits them as `log` records.

use jni::objects::{Global, JClass, JValue};
use jni::sys::jint;
use jni::{Env, JavaVM, jni_sig, jni_str};
use log::{LevelFilter, Log, Metadata, Record};

use crate::threads::with_jvm;

struct SparkLog {
    vm: JavaVM,
    /// Found up front, because a thread of our own could not see the jar's class loader.
    class: Global<JClass<'static>>,
}

/// Forwards events up to `level`, counted as `log` does: 0 for none, up to 5 for trace.
pub fn forward(env: &mut Env, level: jint) -> jni::errors::Result<()> {
    static LOG: std::sync::OnceLock<SparkLog> = std::sync::OnceLock::new();
    if LOG.get().is_none() {
        let class = env.find_class(jni_str!("io/sluice/spark/jni/NativeLog"))?;
        let log = SparkLog { vm: env.get_java_vm()?, class: env.new_global_ref(class)? };
        // It fails only when a racing thread has installed the same logger.
        let _ = log::set_logger(LOG.get_or_init(|| log));
    }
    log::set_max_level(LevelFilter::iter().nth(level as usize).unwrap_or(LevelFilter::Off));
    Ok(())
}

impl Log for SparkLog {
    /// The `jni` crate logs too, also from the calls below.
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.target().starts_with("sluice")
    }

    fn log(&self, record: &Record) {
        if !self.enabled(record.metadata()) {
            return;
        }
        // A failure to log has nowhere to be reported.
        let _ = with_jvm(&self.vm, |env| {
            let message = env.new_string(record.args().to_string())?;
            let arguments = [JValue::Int(record.level() as jint), JValue::Object(&message)];
            env.call_static_method(
                &self.class,
                jni_str!("log"),
                jni_sig!("(ILjava/lang/String;)V"),
                &arguments,
            )
            .map(drop)
        });
    }

    fn flush(&self) {}
}
