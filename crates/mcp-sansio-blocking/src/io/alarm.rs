//! A timer that is a sleeping thread.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::task::{Context, Poll, Waker};
use std::thread;
use std::time::{Duration, Instant};

use mcp_sansio_client::io::Timer;

type Setting = (Instant, Waker);

/// The thread starts at the first wait, and ends when this is dropped.
#[derive(Default)]
pub(super) struct Alarm {
    sleeper: Option<Sender<Setting>>,
    setting: Option<Setting>,
}

impl Timer for Alarm {
    fn poll_until(&mut self, cx: &mut Context<'_>, deadline: Instant) -> Poll<()> {
        if Instant::now() >= deadline {
            return Poll::Ready(());
        }
        let unchanged = |(at, waker): &Setting| *at == deadline && waker.will_wake(cx.waker());
        if self.setting.as_ref().is_some_and(unchanged) {
            return Poll::Pending;
        }
        self.sleeper = self.sleeper.take().or_else(start_sleeper);
        if let Some(sleeper) = &self.sleeper {
            let _ = sleeper.send(self.setting.insert((deadline, cx.waker().clone())).clone());
        } else {
            // With no thread to be had, a deadline is still kept, by polling for it.
            thread::sleep(Duration::from_millis(1));
            cx.waker().wake_by_ref();
        }
        Poll::Pending
    }
}

fn start_sleeper() -> Option<Sender<Setting>> {
    let (sleeper, settings) = mpsc::channel();
    thread::Builder::new().name("mcp-sansio-timer".into()).spawn(move || sleep(&settings)).ok()?;
    Some(sleeper)
}

fn sleep(settings: &Receiver<Setting>) {
    let mut setting = settings.recv().ok();
    while let Some((deadline, waker)) = setting {
        setting = match settings.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
            Err(RecvTimeoutError::Timeout) => {
                waker.wake();
                settings.recv().ok()
            }
            next => next.ok(),
        };
    }
}
