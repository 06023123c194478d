//! Consoles and process handles.

use std::env;
use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle, RawHandle};
use std::process::{Child, Command};

use crate::run::Ran;

/// The argument that makes the test program press Ctrl-C.
pub(crate) const PRESS: &str = "press-ctrl-c";
/// Gives a command a console of its own, so that nothing else hears its Ctrl-C.
pub(crate) const CREATE_NO_WINDOW: u32 = 0x0800_0000;

#[expect(unsafe_code, reason = "std knows only its own children, and no consoles")]
// SAFETY: these are the signatures in the Windows SDK, and none is given memory to use.
unsafe extern "system" {
    safe fn AttachConsole(process: u32) -> i32;
    safe fn FreeConsole() -> i32;
    safe fn GenerateConsoleCtrlEvent(event: u32, group: u32) -> i32;
    safe fn OpenProcess(access: u32, inherit: i32, process: u32) -> HandleOrNull;
    safe fn SetConsoleCtrlHandler(handler: Option<extern "system" fn(u32) -> i32>, add: i32)
    -> i32;
    safe fn WaitForSingleObject(handle: RawHandle, milliseconds: u32) -> u32;
}

pub(crate) fn ctrl_c(mut child: Child) -> Ran {
    let _open_until_the_end = child.stdin.take();
    let mut presser = Command::new(env::current_exe().unwrap());
    assert!(presser.args([PRESS, &child.id().to_string()]).status().unwrap().success());
    Ran::after(child)
}

/// Only a process on the same console can, and it hears the key too.
pub(crate) fn press_ctrl_c(process: u32) {
    extern "system" fn ignore(_: u32) -> i32 {
        1
    }
    FreeConsole();
    assert_ne!(AttachConsole(process), 0);
    assert_ne!(SetConsoleCtrlHandler(Some(ignore), 1), 0);
    assert_ne!(GenerateConsoleCtrlEvent(0, 0), 0);
}

pub(crate) fn is_running(process: u32) -> bool {
    const SYNCHRONIZE: u32 = 0x0010_0000;
    let handle = OwnedHandle::try_from(OpenProcess(SYNCHRONIZE, 0, process));
    handle.is_ok_and(|handle| WaitForSingleObject(handle.as_raw_handle(), 0) != 0)
}
