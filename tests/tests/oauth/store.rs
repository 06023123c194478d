//! The file store.

use std::fs;

use mcp_sansio_client::auth::{
    FileStore, ImportedTokens, LoginPrompt, MemoryStore, Record, TokenStore,
};
use mcp_sansio_client::{ErrorKind, OAuth, Server, json};
use mcp_sansio_tests::{Adapter, browser, eventually};
use tempfile::tempdir;

use crate::mock::Mock;
use crate::support::*;

#[test]
fn a_store_of_format_version_1_opens() {
    let store = FileStore::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/oauth/store-v1"));
    let record = store.load("https://mcp.example/mcp").unwrap().unwrap();
    assert!(record.has_tokens() && record.encode().contains("\"refresh\": \"refresh-token\""));
    assert_eq!(store.load("https://mcp.example/mcp/"), Ok(None));
}

#[test]
fn a_login_serves_the_next_run_and_only_its_owner() {
    let (mock, home) = (Mock::start(), tempdir().unwrap());
    let directory = home.path().join("state/tokens");
    let oauth = || willing().store(FileStore::new(&directory));
    assert_eq!(oauth().is_logged_in(&mock.server()), Ok(false));
    assert!(!directory.exists());

    for adapter in Adapter::ALL {
        assert_works(&client(adapter, mock.server(), oauth()));
    }
    assert_eq!((mock.grants(), mock.state().refusals), ((1, 0), 1));

    #[cfg(unix)]
    for (path, mode) in [(record_file(&directory), 0o600), (directory, 0o700)] {
        use std::os::unix::fs::PermissionsExt;
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, mode);
    }
}

#[test]
fn imported_tokens_are_used_and_refreshed_and_never_imported_over_their_successors() {
    let (mock, directory) = (Mock::start(), tempdir().unwrap());
    assert_works(&client(Adapter::Tokio, mock.server(), willing()));
    let tokens = ImportedTokens::new("client", "SECRET-access-1").refresh_token("SECRET-refresh-1");
    let oauth = OAuth::new().store(FileStore::new(directory.path()));
    let oauth = oauth.configure(|config| config.prompt(LoginPrompt::Never));
    for (run, adapter) in Adapter::ALL.into_iter().enumerate() {
        assert_eq!(oauth.import(&Server::url(mock.url() + "/"), tokens.clone()), Ok(run == 0));
        assert_works(&client(adapter, mock.server(), oauth.clone()));
        assert_eq!(mock.grants(), (1, run));
        mock.state().access_tokens.clear();
    }
}

#[test]
fn a_damaged_file_is_named_and_kept_until_a_log_out() {
    let (mock, other, directory) = (Mock::start(), Mock::start(), tempdir().unwrap());
    let oauth = willing().store(FileStore::new(directory.path()));
    assert_works(&client(Adapter::Tokio, mock.server(), oauth.clone()));
    let (path, own) =
        (record_file(directory.path()), client(Adapter::Tokio, mock.server(), oauth.clone()));
    let whole = fs::read_to_string(&path).unwrap();

    for text in ["", &whole[..whole.len() - 40], &whole.replace("\"version\": 1", "\"version\": 2")]
    {
        fs::write(&path, text).unwrap();
        assert_fails(start(&own, "").wait(), ErrorKind::InvalidInput, &path.display().to_string());
        assert_eq!(fs::read_to_string(&path).unwrap(), text);
    }
    assert_works(&client(Adapter::Tokio, other.server(), oauth.clone()));
    assert_eq!(oauth.log_out(&mock.server()), Ok(true));
    assert_works(&own);
}

#[test]
fn a_file_that_is_damaged_during_a_login_is_not_overwritten() {
    let (mock, directory, (oauth, logins)) = (Mock::start(), tempdir().unwrap(), attended());
    let with_store = |oauth: OAuth| oauth.store(FileStore::new(directory.path()));
    assert_works(&client(Adapter::Smol, mock.server(), with_store(willing())));
    mock.state().revoke();

    let client = client(Adapter::Smol, mock.server(), with_store(oauth));
    let (call, login, path) = (start(&client, ""), logins.next(), record_file(directory.path()));
    fs::write(&path, "{").unwrap();
    browser::visit(login.url()).unwrap();
    assert_fails(call.wait(), ErrorKind::InvalidInput, "damaged");
    assert_eq!(fs::read_to_string(&path).unwrap(), "{");
}

#[test]
fn a_lock_shuts_out_others_for_that_server_only() {
    let directory = tempdir().unwrap();
    let [one, another] = [(); 2].map(|()| FileStore::new(directory.path()));
    let lock = one.try_lock("a").unwrap().unwrap();
    assert!(another.try_lock("a").unwrap().is_none() && another.try_lock("b").unwrap().is_some());
    drop(lock);
    // A process that another test is launching holds the file too, until it has started.
    eventually("the lock is free", || another.try_lock("a").unwrap().is_some());
}

#[test]
fn a_log_out_stops_the_live_clients_of_that_store_and_no_others() {
    let (mock, directory) = (Mock::start(), tempdir().unwrap());
    let store = || FileStore::new(directory.path());
    let unrelated = client(Adapter::Smol, mock.server(), willing());
    assert_works(&unrelated);
    assert_works(&client(Adapter::Tokio, mock.server(), willing().store(store())));
    mock.state().access_tokens.insert("SECRET-access-1".into());
    let quiet = |interval| {
        let oauth =
            OAuth::new().configure(|it| it.prompt(LoginPrompt::Never).store_interval(interval));
        client(Adapter::Tokio, mock.server(), oauth.store(store()))
    };
    let (record, live) = (store().load(&mock.url()).unwrap().unwrap(), quiet(None));
    assert_works(&live);
    assert_eq!(OAuth::new().store(store()).log_out(&mock.server()), Ok(true));
    assert_fails(start(&live, "").wait(), ErrorKind::Unauthorized, "needs a login");
    assert_works(&unrelated);

    // Of a log-out in another process, only the change to the store is seen.
    mock.state().access_tokens.insert("SECRET-access-2".into());
    store().save(&mock.url(), &record).unwrap();
    let live = quiet(Some(std::time::Duration::ZERO));
    assert_works(&live);
    store().remove(&mock.url()).unwrap();
    eventually("the client has read the store again", || start(&live, "").wait().is_err());
    assert_eq!((mock.grants(), store().load(&mock.url())), ((2, 0), Ok(None)));
}

#[test]
fn a_record_past_the_limit_is_neither_written_nor_read() {
    let directory = tempdir().unwrap();
    let store = FileStore::new(directory.path());
    let small = include_str!("store-v1/b1b747a21dbf8cf489c9454f642df5eb.json");
    let large = small.replace("refresh-token", &"x".repeat(16 << 20));
    let [small_record, large_record] =
        [small, &large].map(|it| Record::decode(it.as_bytes()).unwrap());
    store.save("a", &small_record).unwrap();
    assert!(store.save("a", &large_record).unwrap_err().to_string().contains("16 MiB"));
    assert_eq!(store.load("a"), Ok(Some(small_record)));

    fs::write(record_file(directory.path()), large).unwrap();
    assert!(store.load("a").unwrap_err().to_string().contains("16 MiB"));
}

#[test]
fn spellings_of_a_url_share_a_login_and_one_under_its_own_spelling_is_still_found() {
    let (mock, store) = (Mock::start(), MemoryStore::default());
    let oauth = willing().store(store.clone());
    let spelling = mock.url().replace("http", "HTTP") + "#part";
    assert_works(&client(Adapter::Tokio, Server::url(&spelling), oauth.clone()));
    assert_works(&client(Adapter::Tokio, mock.server(), oauth.clone()));
    assert_eq!(oauth.is_logged_in(&Server::url(mock.url() + "/")), Ok(true));

    store.save(&spelling, &store.load(&mock.url()).unwrap().unwrap()).unwrap();
    store.remove(&mock.url()).unwrap();
    mock.state().access_tokens.clear();
    assert_works(&client(Adapter::Tokio, Server::url(&spelling), oauth.clone()));
    assert_eq!(mock.grants(), (1, 1));
    assert_eq!(oauth.log_out(&Server::url(&spelling)), Ok(true));
    assert_eq!((store.load(&spelling), mock.state().revocations), (Ok(None), 2));
}

#[test]
fn a_log_out_that_the_provider_refuses_forgets_the_tokens_and_says_so() {
    let (mock, oauth) = (Mock::start(), willing());
    let server = mock.server().header("X-Gate", "SECRET-gate");
    assert_works(&client(Adapter::Smol, server.clone(), oauth.clone()));
    mock.state().documents.insert("/revoke", json!({"error": "not with SECRET-gate"}));
    let message = oauth.revoke(&server).unwrap_err().to_string();
    assert!(message.contains("forgotten, but not revoked") && message.ends_with("with [secret]"));
    assert_eq!(mock.state().provider_headers.last().unwrap()["x-gate"], "SECRET-gate");
    assert_eq!((oauth.is_logged_in(&server), oauth.log_out(&server)), (Ok(false), Ok(false)));
}
