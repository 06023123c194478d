//! Private keys. They are made afresh, since none belongs in the project.

use std::process::Command;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use mcp_sansio_client::auth::PrivateKey;
use mcp_sansio_oauth::Signer;
use ring::signature::{
    ECDSA_P256_SHA256_FIXED, RSA_PKCS1_2048_8192_SHA256, RsaPublicKeyComponents, UnparsedPublicKey,
};

#[track_caller]
fn assert_verifies_by_its_jwk(key: &PrivateKey) {
    let (jwk, signature) = (key.public_jwk(), key.sign(b"message").unwrap());
    let member = |name: &str| URL_SAFE_NO_PAD.decode(jwk[name].as_str().unwrap()).unwrap();
    let verdict = if key.algorithm() == "ES256" {
        let point = [vec![4], member("x"), member("y")].concat();
        UnparsedPublicKey::new(&ECDSA_P256_SHA256_FIXED, point).verify(b"message", &signature)
    } else {
        let public = RsaPublicKeyComponents { n: member("n"), e: member("e") };
        public.verify(&RSA_PKCS1_2048_8192_SHA256, b"message", &signature)
    };
    assert_eq!(verdict, Ok(()));
}

#[test]
fn a_generated_key_signs() {
    assert_verifies_by_its_jwk(&PrivateKey::generate().unwrap());
}

#[test]
fn what_is_not_a_key_is_refused_without_quoting() {
    let error = PrivateKey::from_pem("SECRET").unwrap_err();
    assert_eq!(error.to_string(), "the private key is not in PEM, or is encrypted");
}

#[test]
#[ignore = "needs openssl"]
fn keys_from_openssl_sign_or_say_why_not() {
    for (arguments, expected) in [
        ("genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256", Ok("ES256")),
        ("genrsa 2048", Ok("RS256")),
        ("genrsa -traditional 2048", Ok("RS256")),
        ("ecparam -genkey -name prime256v1", Err("`openssl pkey -in FILE` converts it")),
        ("genpkey -algorithm ed25519", Err("neither P-256 nor RSA")),
    ] {
        let pem = Command::new("openssl").args(arguments.split(' ')).output().unwrap().stdout;
        let edited = format!("\u{feff}{}", String::from_utf8(pem).unwrap().replace('\n', "\r\n"));
        match (PrivateKey::from_pem(edited), expected) {
            (Ok(key), Ok(algorithm)) if key.algorithm() == algorithm => {
                assert_verifies_by_its_jwk(&key)
            }
            (Err(error), Err(words)) if error.to_string().contains(words) => {}
            (outcome, _) => panic!("{arguments}: {outcome:?}"),
        }
    }
}
