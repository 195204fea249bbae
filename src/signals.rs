//! Ctrl-C, SIGTERM and SIGHUP, for commands that have a file to finish.

use std::{
    process::Command,
    sync::atomic::{AtomicBool, Ordering},
};

static STOP: AtomicBool = AtomicBool::new(false);

/// From now on the signals ask the command to stop, and do not end it.
pub fn catch() {
    // SAFETY: `signal` is given only valid signals, and the constant that ignores them.
    #[cfg(unix)]
    let is_under_nohup = unsafe { libc::signal(libc::SIGHUP, libc::SIG_IGN) } == libc::SIG_IGN;
    // Without the handler, a signal still stops the command; it only loses what is done so far.
    let _ = ctrlc::set_handler(request_stop);
    #[cfg(unix)]
    if is_under_nohup {
        // SAFETY: as above.
        unsafe { libc::signal(libc::SIGHUP, libc::SIG_IGN) };
    }
}

pub fn request_stop() {
    STOP.store(true, Ordering::Relaxed);
}

pub fn is_stop_requested() -> bool {
    STOP.load(Ordering::Relaxed)
}

/// Keeps those signals from a helper, which a terminal or a shutdown would send them to as well. It ends when its
/// pipes close, and so finishes its file.
#[cfg(unix)]
pub fn shield(command: &mut Command) {
    let block = || {
        let mut set = std::mem::MaybeUninit::uninit();
        // SAFETY: `sigemptyset` initialises the set before it is read.
        unsafe {
            libc::sigemptyset(set.as_mut_ptr());
            for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
                libc::sigaddset(set.as_mut_ptr(), signal);
            }
            libc::sigprocmask(libc::SIG_BLOCK, set.as_ptr(), std::ptr::null_mut());
        }
        Ok(())
    };
    let command = std::os::unix::process::CommandExt::process_group(command, 0);
    // SAFETY: the closure calls only async-signal-safe functions.
    unsafe { std::os::unix::process::CommandExt::pre_exec(command, block) };
}

/// Keeps Ctrl-C from a helper. It ends when its pipes close, and so finishes its file.
#[cfg(windows)]
pub fn shield(command: &mut Command) {
    const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
    std::os::windows::process::CommandExt::creation_flags(command, CREATE_NEW_PROCESS_GROUP);
}
