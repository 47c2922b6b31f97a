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

fn parquet_mr_version(created_by: Option<&str>) -> Option<(u32, u32)> {
    let mut numbers = created_by?.strip_prefix("parquet-mr version ")?.split('.');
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
