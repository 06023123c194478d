//! server-filesystem, which has tools, follows the client's roots, and has nothing else.

use std::fs;
use std::sync::{Arc, Mutex};

use mcp_sansio_client::model::{ListRootsResult, Root};
use mcp_sansio_client::{ErrorKind, Request, Server, json};
use mcp_sansio_tests::{Adapter, eventually};

use crate::host::{assert_mentions, call};
use crate::servers::npm_program;

#[test]
#[ignore = "needs the servers of .ci/install"]
fn stdio() {
    let [first, second] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let [first, second] = [&first, &second].map(|folder| folder.path().canonicalize().unwrap());
    let root = Arc::new(Mutex::new(first.clone()));
    let offered = Arc::clone(&root);
    let client = Adapter::Tokio
        .builder(Server::command(npm_program("mcp-server-filesystem")))
        .validate_outputs()
        .on_roots(move |_| {
            let uri = format!("file://{}", offered.lock().unwrap().display());
            Ok(ListRootsResult::new([Root::new(uri)]))
        })
        .build()
        .unwrap();
    let allowed = || call(&client, "list_allowed_directories", json!({}));

    assert_eq!(client.connect().unwrap().protocol_version, "2025-11-25");
    assert!(client.list_tools().unwrap().tools.iter().any(|tool| tool.name == "write_file"));
    eventually("the server has the first root", || allowed().ends_with(first.to_str().unwrap()));

    let (path, text) = (first.join("note.txt"), "Grüße, 世界\n".repeat(100_000));
    call(&client, "write_file", json!({"path": path, "content": text}));
    assert!(fs::read_to_string(&path).unwrap() == text);
    assert!(call(&client, "read_text_file", json!({"path": path})) == text);

    root.lock().unwrap().clone_from(&second);
    client.send(Request::roots_changed()).unwrap();
    eventually("the server has the second root", || allowed().ends_with(second.to_str().unwrap()));
    assert_mentions(
        &client.call_tool("read_text_file", json!({"path": path})).unwrap().text(),
        "denied",
    );

    assert_eq!(client.list_prompts().unwrap_err().kind(), ErrorKind::Unsupported);
    assert_eq!(client.list_resources().unwrap_err().kind(), ErrorKind::Unsupported);
    client.close();
}
