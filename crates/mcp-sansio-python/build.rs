//! Builds the `mcp-sansio` command into `OUT_DIR`, from which maturin puts it among the wheel's scripts.
//!
//! A console script would cost each run of the bridge an interpreter's time and memory, and maturin
//! builds either a library or a binary. `MCP_SANSIO_COMMAND` names a command that is built already.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

fn main() -> Result<(), Box<dyn Error>> {
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or("cargo has set no OUT_DIR")?);
    let name =
        if env::var_os("CARGO_CFG_WINDOWS").is_some() { "mcp-sansio.exe" } else { "mcp-sansio" };
    println!("cargo::rerun-if-env-changed=MCP_SANSIO_COMMAND");
    let command = match env::var_os("MCP_SANSIO_COMMAND") {
        Some(built) => {
            println!("cargo::rerun-if-changed={}", built.display());
            built.into()
        }
        None => build(&out.join("command"))?.join(name),
    };
    fs::create_dir_all(out.join("scripts"))?;
    fs::copy(&command, out.join("scripts").join(name))
        .map_err(|cause| format!("{} can't be copied: {cause}", command.display()))?;
    Ok(())
}

/// Gives the folder that has the command.
///
/// The cargo that runs this script has locked its own folder, so this one gets a workspace in
/// `folder`, with this crate's versions of all dependencies.
fn build(folder: &Path) -> Result<PathBuf, Box<dyn Error>> {
    for entry in fs::read_dir("..")? {
        let (entry, is_ours) =
            entry.map(|it| (it.path(), it.file_name() == env!("CARGO_PKG_NAME")))?;
        if !is_ours && entry.join("src").is_dir() {
            println!("cargo::rerun-if-changed={}", entry.join("src").display());
        }
    }
    let source = Path::new(&env::var("CARGO_MANIFEST_DIR")?).with_file_name("mcp-sansio-cli");
    let manifest = format!(
        "package = {{ name = 'command', edition = '2024' }}\n\
         dependencies.mcp-sansio-cli.path = {source:?}\n\
         profile.release = {{ codegen-units = 1, strip = true }}\n\
         [workspace]\n"
    );
    fs::create_dir_all(folder.join("src"))?;
    fs::write(folder.join("src/lib.rs"), "")?;
    fs::write(folder.join("Cargo.toml"), manifest)?;
    fs::write(folder.join("Cargo.lock"), fs::read("Cargo.lock")?)?;

    let (target, profile) = (env::var("TARGET")?, env::var("PROFILE")?);
    let status = Command::new(env::var_os("CARGO").ok_or("cargo has set no CARGO")?)
        .args(["build", "--package", "mcp-sansio-cli", "--bin", "mcp-sansio", "--target", &target])
        .args((profile == "release").then_some("--release"))
        .arg("--manifest-path")
        .arg(folder.join("Cargo.toml"))
        .env("CARGO_TARGET_DIR", folder)
        .env("CARGO_BUILD_BUILD_DIR", folder)
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .stdout(io::stderr())
        .status()?;
    if !status.success() {
        return Err(
            format!("the mcp-sansio command can't be built: cargo ended with {status}").into()
        );
    }
    Ok(folder.join(target).join(profile))
}
