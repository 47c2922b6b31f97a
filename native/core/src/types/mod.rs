//! Spark's types and values, and the Arrow arrays and sets of rows that hold them.

pub(crate) mod arrays;
pub(crate) mod deleted_keys;
pub(crate) mod key;
pub mod layout;
pub(crate) mod literal;
pub(crate) mod ranges;
pub(crate) mod schema;
pub(crate) mod selection;
