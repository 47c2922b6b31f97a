//! Calls into the JVM from any thread.

use std::cell::OnceCell;

use jni::{Env, JavaVM, sys};

/// The `jni` crate attaches only ordinary threads, and one of those keeps the JVM from exiting.
struct Daemon(*mut sys::JavaVM);

impl Daemon {
    fn attach(vm: &JavaVM) -> Self {
        let (vm, mut env) = (vm.get_raw(), std::ptr::null_mut());
        let name = c"sluice-fetch".as_ptr().cast_mut();
        let mut arguments = sys::JavaVMAttachArgs {
            version: sys::JNI_VERSION_1_6,
            name,
            group: std::ptr::null_mut(),
        };
        // SAFETY: the JVM outlives this library, and copies the arguments before it returns. A
        // failure shows at the next call.
        unsafe {
            ((**vm).v1_4.AttachCurrentThreadAsDaemon)(vm, &raw mut env, (&raw mut arguments).cast())
        };
        Self(vm)
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        // SAFETY: the thread is ending, so it is in no call to or from Java.
        unsafe { ((**self.0).v1_1.DetachCurrentThread)(self.0) };
    }
}

/// An exception that `call` leaves pending is caught and returned. One that was pending before is
/// set aside meanwhile.
pub fn with_jvm<T>(
    vm: &JavaVM,
    call: impl FnOnce(&mut Env) -> jni::errors::Result<T>,
) -> jni::errors::Result<T> {
    thread_local!(static ATTACHED: OnceCell<Daemon> = const { OnceCell::new() });
    if !vm.is_thread_attached()? {
        ATTACHED.with(|attached| {
            attached.get_or_init(|| Daemon::attach(vm));
        });
    }
    vm.attach_current_thread_for_scope(call)
}
