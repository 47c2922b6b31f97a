//! Calendar and time-zone arithmetic, which the JVM does for us.
//!
//! The results depend on the JVM's time-zone data and on tables inside Spark, so only Spark can
//! give Spark's answer. Few values need it: ancient ones, and those of `int96TimestampConversion`.

use crate::error::Result;

#[derive(Clone, Debug, PartialEq)]
pub enum Adjustment {
    /// Days in the hybrid Julian calendar become proleptic Gregorian days.
    JulianDays,
    /// The same for microseconds, as written in the given zone or else the JVM's.
    JulianMicros { zone: Option<String> },
    /// Microseconds that Impala wrote as a wall clock become instants in the given zone.
    WallClock { zone: String },
}

pub trait Calendars: Send + Sync {
    fn adjust(&self, adjustment: &Adjustment, values: &mut [i64]) -> Result<()>;
}
