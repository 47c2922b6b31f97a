//! Calendar arithmetic, done by Spark through `io.sluice.spark.jni.Calendars`.

use jni::objects::{JObject, JValue};
use jni::{JavaVM, jni_sig, jni_str};
use sluice_core::calendar::{Adjustment, Calendars};
use sluice_core::error::{Fault, Result};

pub struct JvmCalendars(pub JavaVM);

impl Calendars for JvmCalendars {
    fn adjust(&self, adjustment: &Adjustment, values: &mut [i64]) -> Result<()> {
        let (method, zone) = match adjustment {
            Adjustment::JulianDays => (jni_str!("rebaseDays"), None),
            Adjustment::JulianMicros { zone } => (jni_str!("rebaseMicros"), zone.as_ref()),
            Adjustment::WallClock { zone } => (jni_str!("wallClockToInstant"), Some(zone)),
        };
        // Decoding runs inside `nextBatch`, so the thread is attached and has our class loader.
        let called = self.0.with_local_frame(4, |env| -> jni::errors::Result<()> {
            let zone = match zone {
                Some(zone) => env.new_string(zone)?.into(),
                None => JObject::null(),
            };
            let array = env.new_long_array(values.len())?;
            array.set_region(env, 0, values)?;
            env.call_static_method(
                jni_str!("io/sluice/spark/jni/Calendars"),
                method,
                jni_sig!("([JLjava/lang/String;)V"),
                &[JValue::Object(&array), JValue::Object(&zone)],
            )?;
            array.get_region(env, 0, values)
        });
        called.map_err(|_| Fault::Java.into())
    }
}
