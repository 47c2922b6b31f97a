use std::sync::Arc;

use crate::base::calendar::Calendars;
use crate::base::host::VariantCasts;
use crate::base::memory::Account;
use crate::base::metrics::Metrics;
use crate::spec::{Behaviours, ScanPlan};

/// What every part of one task's scan may consult.
pub struct Context {
    pub plan: ScanPlan,
    pub behaviours: Behaviours,
    pub calendars: Box<dyn Calendars>,
    pub variant_casts: Box<dyn VariantCasts>,
    pub metrics: Arc<Metrics>,
    pub memory: Arc<Account>,
}
