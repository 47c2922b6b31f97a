//! Asks the user's key factory, through `io.sluice.spark.storage.FileKeys`.

use std::sync::Arc;

use jni::errors::Error as JniError;
use jni::objects::{Global, JByteArray, JObject, JValue};
use jni::{Env, JavaVM, jni_sig, jni_str};
use serde_json::json;
use sluice_core::base::error::{Error, Fault, Result, Thrown};
use sluice_core::base::host::{FileKeys, KeyRequest};

use crate::threads::with_jvm;

pub struct JvmKeys {
    vm: JavaVM,
    keys: Global<JObject<'static>>,
}

impl JvmKeys {
    /// None for null.
    pub fn of(env: &Env, keys: &JObject) -> jni::errors::Result<Option<Arc<dyn FileKeys>>> {
        if keys.is_null() {
            return Ok(None);
        }
        Ok(Some(Arc::new(Self { vm: env.get_java_vm()?, keys: env.new_global_ref(keys)? })))
    }
}

impl FileKeys for JvmKeys {
    /// An exception is caught, because a file that is opened ahead must fail only in its turn.
    fn ask(&self, request: &KeyRequest) -> Result<Vec<u8>> {
        let answer = with_jvm(&self.vm, |env| {
            let request = env.byte_array_from_slice(json!(request).to_string().as_bytes())?;
            let arguments = [JValue::Object(&request)];
            let answer =
                env.call_method(&self.keys, jni_str!("ask"), jni_sig!("([B)[B"), &arguments)?;
            let answer = env.cast_local::<JByteArray>(answer.l()?)?;
            env.convert_byte_array(&answer)
        });
        answer.map_err(|error| match error {
            JniError::CaughtJavaException { exception, .. } => {
                Fault::Thrown(Thrown(Arc::new(exception))).into()
            }
            other => Error::bug(other),
        })
    }
}
