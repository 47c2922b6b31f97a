//! What a file's `created_by` says about how to read it.

/// Spark shifts INT96 by the session's zone only for other writers.
pub fn is_parquet_mr(created_by: Option<&str>) -> bool {
    created_by.is_some_and(|writer| writer.starts_with("parquet-mr"))
}

/// Before 1.8.0, a DELTA_BYTE_ARRAY page could take a prefix from the page before (PARQUET-246).
pub fn chains_delta_pages(created_by: Option<&str>) -> bool {
    is_parquet_mr(created_by)
        && parquet_mr_version(created_by).is_none_or(|version| version < (1, 8))
}

/// These versions order NaN last, so bounds that are numbers prove that there is none.
pub fn bounds_include_nan(created_by: Option<&str>) -> bool {
    parquet_mr_version(created_by).is_some_and(|version| ((1, 10)..=(1, 17)).contains(&version))
}

/// Before Arrow 4, the C++ writer compared the bytes of decimals wrongly (PARQUET-1655).
pub fn misorders_decimals(created_by: Option<&str>) -> bool {
    version(created_by, "parquet-cpp").is_some()
        || version(created_by, "parquet-cpp-arrow").is_some_and(|version| version < (4, 0))
}

fn parquet_mr_version(created_by: Option<&str>) -> Option<(u32, u32)> {
    version(created_by, "parquet-mr")
}

fn version(created_by: Option<&str>, writer: &str) -> Option<(u32, u32)> {
    let mut numbers = created_by?.strip_prefix(writer)?.strip_prefix(" version ")?.split('.');
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_compare_as_numbers() {
        assert!(chains_delta_pages(Some("parquet-mr version 1.7.0 (build abc)")));
        assert!(chains_delta_pages(Some("parquet-mr")));
        assert!(!chains_delta_pages(Some("parquet-mr version 1.13.1 (build abc)")));
        assert!(!chains_delta_pages(Some("parquet-cpp version 1.5.1")));
    }
}
