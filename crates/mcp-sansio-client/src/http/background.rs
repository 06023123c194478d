//! A value that takes a blocking call to get, and that many connections wait for together.

use std::sync::{Arc, Mutex, OnceLock};
use std::task::{Poll, Waker};
use std::{future, io, mem, thread};

use crate::sync::lock;

pub(super) struct Background<T> {
    value: OnceLock<T>,
    waiting: Mutex<Vec<Waker>>,
}

impl<T: Send + Sync + 'static> Background<T> {
    pub(super) fn start(work: impl FnOnce() -> T + Send + 'static) -> io::Result<Arc<Self>> {
        let background = Arc::new(Self { value: OnceLock::new(), waiting: Mutex::default() });
        let shared = background.clone();
        thread::Builder::new().name("mcp-sansio-lookup".into()).spawn(move || {
            shared.value.get_or_init(work);
            let waiting = mem::take(&mut *lock(&shared.waiting));
            waiting.into_iter().for_each(Waker::wake);
        })?;
        Ok(background)
    }

    pub(super) async fn get(&self) -> &T {
        future::poll_fn(|cx| {
            let mut waiting = lock(&self.waiting);
            let value = self.value.get();
            if value.is_none() {
                waiting.push(cx.waker().clone());
            }
            value.map_or(Poll::Pending, Poll::Ready)
        })
        .await
    }
}
