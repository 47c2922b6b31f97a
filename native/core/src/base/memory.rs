//! The budget that every scan in this process shares.
//!
//! Each task has an equal share, within which it never waits. To stay within it, a task fetches less
//! ahead, makes smaller batches, and reads pages again instead of keeping them. When it must have
//! more all the same, it waits until no other task is over its share.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use arrow_buffer::Buffer;
use parking_lot::Mutex;

use crate::base::error::{Error, Fault, Result};
use crate::base::limits;
use crate::base::metrics::{Metric, Metrics};

const LEAST_BATCH_BYTES: u64 = 256 << 10;
const MOST_BATCH_BYTES: u64 = 64 << 20;
const MOST_GROUP_BYTES: u64 = 512 << 20;
const LEAST_LARGE_PAGE_BYTES: u64 = 2 << 20;
const WAIT_CHECK_PERIOD: Duration = Duration::from_millis(5);
/// A wait for memory ends after this, because two tasks can also wait for each other outside this library.
const MOST_WAIT: Duration = Duration::from_secs(30);

static HELD: AtomicU64 = AtomicU64::new(0);
/// The part of it that is no one task's.
static SHARED: AtomicU64 = AtomicU64::new(0);
static ACCOUNTS: AtomicU64 = AtomicU64::new(0);
static WAITERS: Mutex<Waiters> = Mutex::new(Waiters { accounts: Vec::new(), waiting: Vec::new() });

struct Waiters {
    accounts: Vec<Weak<Account>>,
    /// Threads and not accounts, because one thread may drive both sides of a join.
    waiting: Vec<ThreadId>,
}

/// The bytes that all scans hold, and how many scans there are.
pub fn in_use() -> (u64, u64) {
    (HELD.load(Relaxed), ACCOUNTS.load(Relaxed))
}

/// For a size that a file gives. Any other way to allocate aborts the process when it fails.
pub fn buffer<T>(capacity: usize) -> Result<Vec<T>> {
    let mut values = Vec::new();
    values.try_reserve_exact(capacity).map_err(|_| lack_of::<T>(capacity))?;
    Ok(values)
}

/// The same for a buffer that grows step by step.
pub(crate) fn grow<T>(values: &mut Vec<T>, more: usize) -> Result<()> {
    values.try_reserve(more).map_err(|_| lack_of::<T>(values.len().saturating_add(more)))
}

/// For sizes that a file gives to code that cannot fail softly, such as Arrow's: shows first that
/// the memory is there to be had.
pub(crate) fn prove(values: usize, bytes_each: usize) -> Result<()> {
    if values > limits::UNPROVEN_VALUES {
        std::hint::black_box(buffer::<u8>(values.saturating_mul(bytes_each))?);
    }
    Ok(())
}

fn lack_of<T>(values: usize) -> Error {
    Fault::OutOfMemory(values.saturating_mul(size_of::<T>())).into()
}

/// The part of the budget that the footer cache gets.
pub(crate) fn cache_bytes(budget: u64) -> u64 {
    budget / 8
}

#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    Fetched,
    Pages,
    /// Batches and footers.
    Other,
}

/// One task's part of the budget.
pub(crate) struct Account {
    /// For all tasks together.
    limit: u64,
    /// By purpose.
    held: [AtomicU64; 3],
    batches: AtomicU64,
    thread: Mutex<ThreadId>,
    /// The other tasks' count of batches when this task last gave up waiting. While that count stands
    /// still, they are stuck, and waiting again would be useless.
    gave_up_at: Mutex<Option<u64>>,
    metrics: Arc<Metrics>,
    pub is_killed: Box<dyn Fn() -> bool + Send + Sync>,
}

impl Account {
    pub fn new(
        budget: u64,
        metrics: Arc<Metrics>,
        is_killed: Box<dyn Fn() -> bool + Send + Sync>,
    ) -> Arc<Self> {
        ACCOUNTS.fetch_add(1, Relaxed);
        let account = Arc::new(Self {
            // A quarter is left for what the allocator keeps, and for the page being decompressed.
            limit: budget - cache_bytes(budget) - budget / 4,
            held: Default::default(),
            batches: AtomicU64::new(0),
            thread: Mutex::new(thread::current().id()),
            gave_up_at: Mutex::default(),
            metrics,
            is_killed,
        });
        let accounts = &mut WAITERS.lock().accounts;
        accounts.retain(|account| account.strong_count() > 0);
        accounts.push(Arc::downgrade(&account));
        account
    }

    /// Tells the tasks that wait for this one that it makes progress.
    pub fn note_batch(&self) {
        self.batches.fetch_add(1, Relaxed);
        *self.thread.lock() = thread::current().id();
    }

    pub fn held(&self, purpose: Purpose) -> u64 {
        self.held[purpose as usize].load(Relaxed)
    }

    pub fn total(&self) -> u64 {
        self.held.iter().map(|held| held.load(Relaxed)).sum()
    }

    fn share(&self) -> u64 {
        (self.limit - SHARED.load(Relaxed).min(self.limit / 2)) / ACCOUNTS.load(Relaxed).max(1)
    }

    fn has_room(&self, bytes: u64) -> bool {
        HELD.load(Relaxed) + bytes <= self.limit
    }

    /// Fetching ahead gets what decoding leaves.
    pub fn fetch_allowance(&self) -> u64 {
        let (share, decoding) =
            (self.share(), self.held(Purpose::Pages) + self.held(Purpose::Other));
        share.saturating_sub(decoding).clamp(share / 8, share / 4 * 3)
    }

    /// The bytes for one batch. Even a lone task gets few, because other tasks may start meanwhile.
    pub fn batch_allowance(&self) -> u64 {
        (self.share() / 2).min(self.limit / 8).clamp(LEAST_BATCH_BYTES, MOST_BATCH_BYTES)
    }

    /// For the groups of an aggregate. It must not depend on what else runs, because where groups are
    /// flushed decides the last bits of a sum of doubles.
    pub fn group_allowance(&self, task_slots: u64) -> u64 {
        (self.limit / task_slots.max(1) / 2).clamp(LEAST_BATCH_BYTES, MOST_GROUP_BYTES)
    }

    /// Whether a column that has `before` bytes of pages may have `after`.
    fn may_keep_pages(&self, before: u64, after: u64) -> bool {
        let share = self.share();
        let allowance = share.saturating_sub(self.held(Purpose::Other)).max(share / 2);
        let pages = self.held(Purpose::Pages) - before + after;
        // A task may always keep half of its share, even while another is over the budget.
        pages <= allowance
            && (after <= before || pages <= share / 2 || self.has_room(after - before))
    }

    /// Such a page must be reserved before it is read, and costs too much to read twice.
    pub fn is_large(&self, page_bytes: u64) -> bool {
        page_bytes > (self.limit / 16).max(LEAST_LARGE_PAGE_BYTES)
    }

    /// None if the process would then be over its budget.
    pub fn try_reserve(self: &Arc<Self>, purpose: Purpose, bytes: u64) -> Option<Reservation> {
        self.has_room(bytes).then(|| self.overdraw(purpose, bytes))
    }

    /// For bytes that several tasks use. If they can do without, all such may take a quarter of the limit.
    pub fn reserve_shared(&self, bytes: u64, is_optional: bool) -> Option<SharedReservation> {
        let grown =
            |shared| Some(shared + bytes).filter(|total| !is_optional || *total <= self.limit / 4);
        SHARED.fetch_update(Relaxed, Relaxed, grown).ok()?;
        HELD.fetch_add(bytes, Relaxed);
        Some(SharedReservation(bytes))
    }

    /// For bytes without which the task cannot go on.
    pub fn overdraw(self: &Arc<Self>, purpose: Purpose, bytes: u64) -> Reservation {
        let mut reservation = Reservation { account: self.clone(), purpose, bytes: 0 };
        reservation.resize(bytes);
        reservation
    }
}

impl Drop for Account {
    fn drop(&mut self) {
        ACCOUNTS.fetch_sub(1, Relaxed);
    }
}

impl Waiters {
    /// Counts the batches of the running tasks that are over their share, which a waiting task must
    /// let finish. None if there is no such task.
    fn progress_ahead(&self) -> Option<u64> {
        let accounts = self.accounts.iter().filter_map(Weak::upgrade);
        accounts
            .filter(|other| other.total() > other.share())
            .filter(|other| !self.waiting.contains(&other.thread.lock()))
            .map(|other| other.batches.load(Relaxed))
            .reduce(u64::wrapping_add)
    }
}

#[derive(Debug)]
pub(crate) struct SharedReservation(u64);

impl Drop for SharedReservation {
    fn drop(&mut self) {
        SHARED.fetch_sub(self.0, Relaxed);
        HELD.fetch_sub(self.0, Relaxed);
    }
}

pub(crate) struct Reservation {
    account: Arc<Account>,
    purpose: Purpose,
    bytes: u64,
}

impl Reservation {
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    pub fn grow(&mut self, bytes: u64) {
        self.resize(self.bytes + bytes);
    }

    pub fn resize(&mut self, bytes: u64) {
        let change = bytes.wrapping_sub(std::mem::replace(&mut self.bytes, bytes));
        if change != 0 {
            // These additions wrap, so they also subtract.
            HELD.fetch_add(change, Relaxed);
            self.account.held[self.purpose as usize].fetch_add(change, Relaxed);
            self.account.metrics.raise(Metric::PeakMemory, self.account.total());
        }
    }

    /// First waits until the bytes fit the task's share or the budget, or until no running task is
    /// over its share. So only one task at a time goes over the budget.
    pub fn resize_or_wait(&mut self, bytes: u64) -> Result<()> {
        let more = bytes.saturating_sub(self.bytes);
        if more == 0 {
            self.resize(bytes);
            return Ok(());
        }
        let (account, thread) = (self.account.clone(), thread::current().id());
        let (mut progress, mut since) = (None, Instant::now());
        let mut waiters = WAITERS.lock();
        waiters.waiting.push(thread);
        let outcome = loop {
            let ahead = waiters.progress_ahead();
            if ahead != progress {
                (progress, since) = (ahead, Instant::now());
            }
            let fits = account.total() + more <= account.share() || account.has_room(more);
            if since.elapsed() > MOST_WAIT {
                *account.gave_up_at.lock() = ahead;
            }
            if fits || ahead.is_none() || ahead == *account.gave_up_at.lock() {
                self.resize(bytes);
                break Ok(());
            }
            drop(waiters);
            account.metrics.time(Metric::MemoryWaitMicros, || thread::sleep(WAIT_CHECK_PERIOD));
            let is_killed = (account.is_killed)();
            waiters = WAITERS.lock();
            if is_killed {
                break Err(Fault::Killed.into());
            }
        };
        waiters.waiting.retain(|waiting| *waiting != thread);
        outcome
    }

    /// For pages that a column wants to keep until its next batch. False if it must let them go.
    pub fn try_keep_pages(&mut self, bytes: u64, are_remote: bool) -> Result<bool> {
        if self.account.may_keep_pages(self.bytes, bytes) {
            self.resize(bytes);
        } else if are_remote || self.account.is_large(bytes) {
            // Reading them again would cost too much.
            self.resize_or_wait(bytes)?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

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
        self.resize(0);
    }
}
