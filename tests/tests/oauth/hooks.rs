//! A host's own login, and its own tokens.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, mpsc};
use std::thread;
use std::time::Duration;

use mcp_sansio_client::auth::{Credential, LoginPrompt};
use mcp_sansio_client::{ErrorKind, OAuth, Server};
use mcp_sansio_tests::{Adapter, each_adapter};

use crate::mock::Mock;
use crate::support::*;

#[test]
fn a_host_with_a_scheme_of_its_own_finishes_the_login_itself() {
    each_adapter(|adapter| {
        let (mock, (oauth, logins)) = (Mock::start(), attended());
        let client = client(adapter, mock.server(), oauth.redirect_uri("com.example.host:/done"));
        let (call, login) = (start(&client, "ok"), logins.next());
        let redirect = redirect_from(login.url());
        assert!(redirect.starts_with("com.example.host:/done?"), "{redirect}");

        let mistake = login.finish("com.example.host:/done?state=old&code=c").unwrap_err();
        assert!(mistake.to_string().contains("state is wrong") && !login.is_over());
        login.finish(&redirect).unwrap();
        assert_eq!(call.wait().unwrap().text(), "ok");
        login.wait();
        assert!(login.finish(&redirect).is_err());
    });
}

#[test]
fn a_hook_that_fails_or_panics_fails_only_that_login() {
    let (mock, tries) = (Mock::start(), AtomicUsize::new(0));
    let oauth = OAuth::new().on_login(move |login| match tries.fetch_add(1, Ordering::SeqCst) {
        0 => Err("no window".into()),
        1 => panic!("a bug in the host"),
        _ => Ok(login.finish(&redirect_from(login.url()))?),
    });
    let client = client(Adapter::Tokio, mock.server(), oauth);
    for words in ["the login hook failed: no window", "the login hook failed: it panicked"] {
        assert_fails(start(&client, "").wait(), ErrorKind::Unauthorized, words);
    }
    assert_works(&client);
}

#[test]
fn a_hook_that_blocks_stalls_nothing() {
    let (mock, (release, released)) = (Mock::start(), mpsc::channel::<()>());
    let released = Mutex::new(released);
    let oauth = OAuth::new().on_login(move |login| {
        login.finish(&redirect_from(login.url()))?;
        Ok(released.lock().unwrap().recv()?)
    });
    let client = client(Adapter::Smol, mock.server(), oauth);
    assert_works(&client);
    client.close();
    release.send(()).unwrap();
}

#[test]
fn a_login_works_on_a_hosted_driver() {
    each_adapter(|adapter| {
        let mock = Mock::start();
        let (client, driver) =
            adapter.builder(mock.server()).oauth(willing()).build_hosted().unwrap();
        let driver = thread::spawn(|| driver.run());
        assert_works(&client);
        drop(client);
        driver.join().unwrap();
    });
}

#[test]
fn a_client_that_never_prompts_follows_a_login_and_a_log_out() {
    let (mock, oauth) = (Mock::start(), willing());
    let quiet = oauth.clone().configure(|config| config.prompt(LoginPrompt::Never));
    let quiet = client(Adapter::Blocking, mock.server(), quiet);
    assert_fails(start(&quiet, "").wait(), ErrorKind::Unauthorized, "needs a login");
    assert_eq!(oauth.is_logged_in(&mock.server()), Ok(false));

    assert_works(&client(Adapter::Blocking, mock.server(), oauth.clone()));
    assert_eq!(oauth.is_logged_in(&mock.server()), Ok(true));
    assert_works(&quiet);

    assert_eq!([(); 2].map(|()| oauth.log_out(&mock.server())), [Ok(true), Ok(false)]);
    assert_fails(start(&quiet, "").wait(), ErrorKind::Unauthorized, "needs a login");
    assert_eq!(mock.grants(), (1, 0));
}

#[test]
fn a_token_provider_is_asked_first_and_after_each_refusal() {
    each_adapter(|adapter| {
        let (mock, (sender, asked)) = (Mock::start(), mpsc::channel());
        mock.state().access_tokens.insert("second".into());
        let builder = adapter.builder(mock.server()).token_provider(move |challenge| {
            sender.send(challenge.map(|challenge| challenge.status()))?;
            let token = if challenge.is_some() { "Bearer second" } else { "Bearer first" };
            Ok(Credential::new(token)?.valid_for(Duration::from_secs(3600)))
        });
        assert_works(&builder.build().unwrap());
        assert_eq!(asked.try_iter().collect::<Vec<_>>(), [None, Some(401)]);
    });
}

#[test]
fn a_token_provider_that_fails_is_asked_again() {
    let (mock, tries) = (Mock::start(), AtomicUsize::new(0));
    mock.state().access_tokens.insert("good".into());
    let builder = Adapter::Tokio.builder(mock.server()).token_provider(move |_| {
        match tries.fetch_add(1, Ordering::SeqCst) {
            0 => Err("the vault is sealed".into()),
            _ => Ok(Credential::new("Bearer good")?),
        }
    });
    let client = builder.build().unwrap();
    assert_fails(start(&client, "").wait(), ErrorKind::Unauthorized, "the vault is sealed");
    assert_works(&client);
}

#[test]
fn oauth_is_only_for_a_server_at_a_url() {
    let error = Adapter::Blocking.builder(Server::command("server")).oauth(OAuth::new()).build();
    assert_eq!(error.unwrap_err().to_string(), "only a server at a URL takes OAuth");
}

#[test]
fn the_users_own_authorization_wins_over_a_login_and_a_provider() {
    let (mock, oauth) = (Mock::start(), willing());
    assert_works(&client(Adapter::Blocking, mock.server(), oauth.clone()));
    let builder = || Adapter::Blocking.builder(mock.server().header("authorization", "Bearer own"));
    let provided = builder().token_provider(|_| Ok(Credential::new("Bearer SECRET-access-1")?));
    for builder in [builder().oauth(oauth), provided] {
        let client = builder.build().unwrap();
        assert_fails(start(&client, "").wait(), ErrorKind::Unauthorized, "401");
        mock.state().access_tokens.insert("own".into());
        assert_works(&client);
        mock.state().access_tokens.remove("own");
    }
    assert_eq!(mock.grants(), (1, 0));
}
