//! Reads the MCP servers that people have set up in Claude, Cursor, VS Code and other hosts.
//!
//! [`read`] lists a file's entries, and [`Entry::settings`] says how its host would run one. That is
//! plain data, and nothing is launched. To connect, use an adapter's `config_file` module.
//!
//! ```no_run
//! use mcp_sansio_config::Route;
//!
//! for entry in mcp_sansio_config::read(".vscode/mcp.json")? {
//!     if let Route::Process(process) = entry.settings()?.route {
//!         println!("{} runs {}", entry.name(), process.program.display());
//!     }
//! }
//! # Ok::<(), mcp_sansio::Error>(())
//! ```
//!
//! There is one reader. All that differs between hosts is a table, in `hosts.rs`.

mod document;
mod entry;
mod environment;
mod file;
mod helper;
mod hosts;
mod keys;
mod lists;
mod login;
mod place;
mod process;
mod remote;
mod route;
mod settings;
mod text;
mod variables;

pub use entry::{Entry, read};
pub use helper::HeaderHelper;
pub use login::LoginSettings;
pub use process::Process;
pub use remote::Remote;
pub use route::Route;
pub use settings::Settings;
