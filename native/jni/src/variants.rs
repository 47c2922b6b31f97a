//! Casts of variants, done by Spark through `io.sluice.spark.jni.Variants`.

use jni::objects::{JByteArray, JValue};
use jni::{JavaVM, jni_sig, jni_str};
use serde_json::json;
use sluice_core::base::error::{Fault, Result};
use sluice_core::base::host::{VariantCast, VariantCasts};

/// Decoding runs inside an export, so the thread is attached and has our class loader.
pub struct JvmVariantCasts(pub JavaVM);

impl VariantCasts for JvmVariantCasts {
    fn try_cast(&self, cast: &VariantCast, question: &[u8]) -> Result<Vec<u8>> {
        let answer = self.0.with_local_frame(4, |env| -> jni::errors::Result<Vec<u8>> {
            let cast = env.new_string(json!(cast).to_string())?;
            let question = env.byte_array_from_slice(question)?;
            let answer = env.call_static_method(
                jni_str!("io/sluice/spark/jni/Variants"),
                jni_str!("tryCast"),
                jni_sig!("(Ljava/lang/String;[B)[B"),
                &[JValue::Object(&cast), JValue::Object(&question)],
            )?;
            let answer = env.cast_local::<JByteArray>(answer.l()?)?;
            env.convert_byte_array(&answer)
        });
        answer.map_err(|_| Fault::Java.into())
    }
}
