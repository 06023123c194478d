//! Whether a client's methods return futures or block.

use mcp_sansio::Error;

use self::sealed::Sealed;
use crate::{Call, Closing};

/// [`Async`] or [`Blocking`]. It decides what a [`Client`](crate::Client)'s methods return, and
/// nothing else: both can be used on one session at once.
pub trait Mode: Sealed + Sized + 'static {
    /// A call's outcome: a [`Call<T>`] to await, or a `Result<T, Error>`.
    type Output<T>;

    /// The outcome of closing: a [`Closing`] to await, or `()`.
    type Closed;

    #[doc(hidden)]
    const BLOCKS: bool;

    #[doc(hidden)]
    fn output<T>(call: Call<T>) -> Self::Output<T>;

    #[doc(hidden)]
    fn closed(closing: Closing) -> Self::Closed;
}

/// The [`Mode`] whose methods return futures, which any executor can await.
#[derive(Clone, Copy, Debug)]
pub enum Async {}

/// The [`Mode`] whose methods block the calling thread.
#[derive(Clone, Copy, Debug)]
pub enum Blocking {}

impl Mode for Async {
    type Output<T> = Call<T>;
    type Closed = Closing;
    const BLOCKS: bool = false;

    fn output<T>(call: Call<T>) -> Call<T> {
        call
    }

    fn closed(closing: Closing) -> Closing {
        closing
    }
}

impl Mode for Blocking {
    type Output<T> = Result<T, Error>;
    type Closed = ();
    const BLOCKS: bool = true;

    fn output<T>(call: Call<T>) -> Result<T, Error> {
        call.wait()
    }

    fn closed(closing: Closing) {
        closing.wait();
    }
}

mod sealed {
    pub trait Sealed {}
}

impl Sealed for Async {}
impl Sealed for Blocking {}
