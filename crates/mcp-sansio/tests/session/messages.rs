//! The transport of whole messages, where no newline keeps two apart.

use crate::world::*;

#[test]
fn each_write_is_one_message_without_a_newline() {
    let mut world = World::modern(Config::messages());
    world.responsive = false;
    let calls = [world.call(), world.call(), world.call()];
    for call in calls {
        let sent = world.expect("tools/call");
        assert!(!sent.text.contains('\n'));
        world.expect_nothing();
        world.input(Input::written(sent.channel));
        world.write(&sent, result(sent.id(), done()).to_string());
        assert_eq!(world.ok(call), done());
    }
}

#[test]
fn a_message_may_have_line_breaks_anywhere() {
    let mut world = World::modern(Config::messages());
    let (call, sent) = world.call_out();
    world.write(&sent, format!("\n{:#}\r\n", result(sent.id(), done())).replace(' ', "\n"));
    assert_eq!(world.ok(call), done());
}

#[test]
fn a_bad_message_spoils_no_other() {
    let mut world = World::modern(Config::messages().max_message_bytes(500));
    let ((cut, first), (large, second)) = (world.call_out(), world.call_out());
    let (spared, third) = world.call_out();
    world.write(&first, format!(r#"{{"jsonrpc":"2.0","id":{},"result":{{"cont"#, first.id()));
    world.write(&second, result(second.id(), json!({"text": "x".repeat(5000)})).to_string());
    world.write(&third, "");
    world.write(&third, result(third.id(), done()).to_string());
    world.ok(spared);
    world.failed(large, ErrorKind::Limit, MayHaveRun, "too large");
    world.failed(cut, ErrorKind::InvalidReply, MayHaveRun, "cut short");
}

#[test]
fn the_end_of_the_channel_fails_what_has_left_and_the_rest_goes_to_a_new_one() {
    let mut world = World::modern(Config::messages());
    world.responsive = false;
    let (left, queued) = (world.call(), world.call());
    let sent = world.expect("tools/call");
    world.responsive = true;
    world.input(Input::failed(sent.channel, "reset"));
    world.wait(secs(1));
    world.failed(left, ErrorKind::ConnectionClosed, MayHaveRun, "reset");
    world.serve("server/discover", discovered());
    world.finishes(queued);
    assert_eq!(world.launches(), 2);
}
