//! The parts of HTTP that a machine reads and writes, with no opinion on how they travel.

mod request;
mod status;
mod url;

pub(crate) use request::Headers;
pub use request::HttpRequest;
pub(crate) use status::Trouble;
pub use url::Url;
