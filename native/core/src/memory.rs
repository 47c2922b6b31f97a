//! The count of the bytes that every scan in this process has fetched and still holds.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use arrow_buffer::Buffer;

static HELD: AtomicU64 = AtomicU64::new(0);
static ACCOUNTS: AtomicU64 = AtomicU64::new(0);

/// One task's part of the count.
pub struct Account {
    /// For the whole process.
    budget: u64,
    held: AtomicU64,
}

impl Account {
    pub fn new(budget: u64) -> Arc<Self> {
        ACCOUNTS.fetch_add(1, Relaxed);
        Arc::new(Self { budget, held: AtomicU64::new(0) })
    }

    pub fn held(&self) -> u64 {
        self.held.load(Relaxed)
    }

    pub fn fair_share(&self) -> u64 {
        self.budget / ACCOUNTS.load(Relaxed).max(1)
    }

    /// None if the process would then be over its budget.
    pub fn try_reserve(self: &Arc<Self>, bytes: u64) -> Option<Reservation> {
        let fits = |held: u64| Some(held + bytes).filter(|after| *after <= self.budget);
        HELD.fetch_update(Relaxed, Relaxed, fits).ok()?;
        Some(self.charge(bytes))
    }

    /// For bytes without which the task cannot go on.
    pub fn overdraw(self: &Arc<Self>, bytes: u64) -> Reservation {
        HELD.fetch_add(bytes, Relaxed);
        self.charge(bytes)
    }

    fn charge(self: &Arc<Self>, bytes: u64) -> Reservation {
        self.held.fetch_add(bytes, Relaxed);
        Reservation { account: self.clone(), bytes }
    }
}

impl Drop for Account {
    fn drop(&mut self) {
        ACCOUNTS.fetch_sub(1, Relaxed);
    }
}

pub struct Reservation {
    account: Arc<Account>,
    bytes: u64,
}

impl Reservation {
    /// The reservation then lasts as long as any slice of the bytes does.
    pub fn holding(self, bytes: Vec<u8>) -> Buffer {
        struct Reserved {
            bytes: Vec<u8>,
            _reservation: Reservation,
        }
        impl AsRef<[u8]> for Reserved {
            fn as_ref(&self) -> &[u8] {
                &self.bytes
            }
        }
        bytes::Bytes::from_owner(Reserved { bytes, _reservation: self }).into()
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.account.held.fetch_sub(self.bytes, Relaxed);
        HELD.fetch_sub(self.bytes, Relaxed);
    }
}
