//! How the model's types are read and written.
//!
//! Serde's derives don't fit: keeping unknown members takes `flatten` and content takes `tag`, and
//! both buffer the message and break raw values. Nor can a deserializer go on after a bad item. So
//! types are read by a [`Reader`] that can step back, in one pass unless something is wrong.

mod decode;
mod field;
mod macros;
mod member;
mod reader;
mod record;

pub(super) use crate::base::scan::spells;
pub use decode::FromResult;
pub(super) use decode::{decode, deserialize, invalid_reply, load};
pub(super) use field::{Field, read_name};
pub(super) use macros::{open_enum, record};
pub(super) use member::Member;
pub use member::Members;
pub(super) use reader::{ReadError, Reader};
pub(super) use record::{Presence, Record, Writer, read_members};
