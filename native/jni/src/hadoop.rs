//! Reads through `io.sluice.spark.storage.HadoopFile`.

use std::sync::Arc;

use jni::errors::Error as JniError;
use jni::objects::{Global, JByteArray, JObject, JValue};
use jni::strings::JNIStr;
use jni::{Env, JavaVM, jni_sig, jni_str};
use serde::de::DeserializeOwned;
use sluice_core::base::error::{Error, Fault, Thrown};
use sluice_core::base::host::{Credentials, FailedCall, HadoopFile, Version};
use sluice_core::base::json::from_json;
use sluice_core::base::memory;

use crate::threads::with_jvm;

pub struct JvmFile {
    vm: JavaVM,
    file: Global<JObject<'static>>,
}

impl JvmFile {
    /// None for null.
    pub fn of(env: &Env, file: &JObject) -> jni::errors::Result<Option<Arc<dyn HadoopFile>>> {
        if file.is_null() {
            return Ok(None);
        }
        Ok(Some(Arc::new(Self { vm: env.get_java_vm()?, file: env.new_global_ref(file)? })))
    }

    fn call<T>(
        &self,
        call: impl FnOnce(&mut Env) -> jni::errors::Result<T>,
    ) -> Result<T, FailedCall> {
        with_jvm(&self.vm, call).map_err(|error| match error {
            JniError::CaughtJavaException { exception, .. } => {
                let is_transient = with_jvm(&self.vm, |env| {
                    let signature = jni_sig!("(Ljava/lang/Throwable;)Z");
                    env.call_method(
                        &self.file,
                        jni_str!("isTransient"),
                        signature,
                        &[JValue::Object(&exception)],
                    )?
                    .z()
                });
                let error = Fault::Thrown(Thrown(Arc::new(exception))).into();
                FailedCall { error, is_transient: is_transient.unwrap_or(false) }
            }
            other => FailedCall { error: Error::bug(other), is_transient: false },
        })
    }

    /// Calls a method that answers in JSON.
    fn ask<T: DeserializeOwned>(&self, method: &JNIStr, call: u64) -> Result<T, FailedCall> {
        let json = self.call(|env| {
            let arguments = [JValue::Long(call as i64)];
            let json = env.call_method(&self.file, method, jni_sig!("(J)[B"), &arguments)?;
            let json = env.cast_local::<JByteArray>(json.l()?)?;
            env.convert_byte_array(&json)
        })?;
        from_json(&json).map_err(|error| FailedCall { error, is_transient: false })
    }
}

impl HadoopFile for JvmFile {
    fn version(&self, call: u64) -> Result<Version, FailedCall> {
        self.ask(jni_str!("version"), call)
    }

    fn credentials(&self, call: u64) -> Result<Credentials, FailedCall> {
        self.ask(jni_str!("credentials"), call)
    }

    fn read(&self, call: u64, start: u64, len: usize) -> Result<Vec<u8>, FailedCall> {
        let mut bytes =
            memory::buffer(len).map_err(|error| FailedCall { error, is_transient: false })?;
        bytes.resize(len, 0);
        self.call(|env| {
            // SAFETY: the bytes outlive the call, and `read` keeps no reference to the buffer.
            let into = unsafe { env.new_direct_byte_buffer(bytes.as_mut_ptr(), len) }?;
            let arguments =
                [JValue::Long(call as i64), JValue::Long(start as i64), JValue::Object(&into)];
            env.call_method(
                &self.file,
                jni_str!("read"),
                jni_sig!("(JJLjava/nio/ByteBuffer;)V"),
                &arguments,
            )
            .map(drop)
        })?;
        Ok(bytes)
    }

    fn cancel(&self, call: u64) {
        // Nobody is left to hear of a failure.
        let _ = self.call(|env| {
            env.call_method(
                &self.file,
                jni_str!("cancel"),
                jni_sig!("(J)V"),
                &[JValue::Long(call as i64)],
            )
            .map(drop)
        });
    }
}

/// Each running call holds the file, so none is left by now.
impl Drop for JvmFile {
    fn drop(&mut self) {
        let _ = self.call(|env| {
            env.call_method(&self.file, jni_str!("close"), jni_sig!("()V"), &[]).map(drop)
        });
    }
}
