//! Recordings of each format open, and damaged or outsize ones are refused with the cause.

use crate::*;

#[test]
fn a_recording_that_would_multiply_itself_is_refused() {
    let config = Config::stdio().record(true).extension("a/b", "x".repeat(1 << 20).into());
    let mut world = World::new(config);
    (0..1000).for_each(|_| _ = world.call());
    let error = timeline(&recording(&mut world)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit, "{error}");
}

#[test]
fn format_version_1_still_opens() {
    let outcomes = |recording: &str| {
        let outcome = |step: Step| match step.event()? {
            Event::Completed(_, outcome) => Some(outcome.as_ref().err().map(Error::kind)),
            _ => None,
        };
        steps(recording).into_iter().filter_map(outcome).collect::<Vec<_>>()
    };
    let [stdio, http, sse] = VERSION_1.map(outcomes);
    let [closed, invalid, timeout] =
        [ErrorKind::ConnectionClosed, ErrorKind::InvalidInput, ErrorKind::Timeout].map(Some);
    assert_eq!(stdio, [None, None, closed, invalid, timeout, None]);
    assert_eq!(http, [None, Some(ErrorKind::Cancelled), Some(ErrorKind::Unauthorized)]);
    assert_eq!(sse, [closed]);
}

#[test]
fn format_version_2_still_opens_and_tells_what_version_1_does() {
    let ends = |recording| {
        let lines = steps(recording).into_iter().map(|step| step.to_string());
        lines.filter(|line| line.contains(") succeeded") || line.contains(") failed, ")).count()
    };
    let mut differences = Vec::new();
    for (old, new) in VERSION_1.into_iter().zip(VERSION_2) {
        let (differs, told): (Vec<_>, Vec<_>) =
            steps(new).into_iter().partition(Step::is_difference);
        assert_eq!(told.len(), new.lines().count() - 1);
        assert!(ends(new) == ends(old) && ends(new) > 0);
        differences.extend(differs.iter().map(Step::to_string));
    }
    // Its server doesn't declare that it reports changes, which its subscriber was not told.
    assert_eq!(
        differences,
        ["differs at line 17: recorded no event, but now `subscription 2 is refused Tools`"]
    );
}

#[test]
fn sessions_in_one_file_are_played_in_turn_whatever_their_versions() {
    let (closed, open) = (VERSION_2[0], VERSION_1[2]);
    for (parts, is_complete) in
        [([closed, VERSION_1[0]], true), ([open, closed], false), ([closed, open], false)]
    {
        let file = parts.concat();
        let told = |text| {
            steps(text).into_iter().filter(|step| !step.is_difference()).map(|it| it.to_string())
        };
        assert!(told(&file).eq(parts.into_iter().flat_map(told)));
        let mut replay = Replay::new(file.as_bytes()).unwrap();
        replay.by_ref().for_each(drop);
        assert_eq!(replay.is_complete(), is_complete);
    }
}

#[test]
fn a_recording_with_too_many_secrets_or_open_questions_is_refused() {
    let with_keys = |count| {
        let add = |config: Config, n| config.header(&format!("k{n}"), &format!("Kq{n:07}z"));
        recording(&mut World::new((0..count).try_fold(http().record(true), add).unwrap()))
    };
    let with_questions = |count| {
        let config = Config::stdio().record(true).offer(Offer::Roots).max_questions(usize::MAX);
        let mut world = World::legacy(config);
        let lines = (0..count).map(|id| format!("{}\n", request(id, "roots/list", json!({}))));
        world.input(Input::data(world.pipe, lines.collect::<String>()));
        recording(&mut world)
    };
    for (enough, too_many) in
        [(with_keys(200), with_keys(1000)), (with_questions(1024), with_questions(1025))]
    {
        timeline(&enough).unwrap();
        assert_eq!(timeline(&too_many).unwrap_err().kind(), ErrorKind::Limit);
    }
}

#[test]
fn a_cut_recording_replays_as_far_as_it_is_whole() {
    let whole = recording(&mut faults_on_sse());
    let story = timeline(&whole).unwrap();
    for length in (whole.find('\n').unwrap()..whole.len()).step_by(7) {
        let cut = &whole[..length];
        let whole_lines =
            cut.lines().skip(1).filter(|line| serde_json::from_str::<Value>(line).is_ok()).count();
        let mut told = timeline(cut).unwrap();
        told.pop_if(|last| last.contains("cut short"));
        assert_eq!(told, story[..whole_lines]);
    }
    assert!(timeline(&whole[..whole.len() - 5]).unwrap().last().unwrap().contains("cut short"));
}

#[test]
fn a_recording_that_went_through_an_editor_is_the_same() {
    let plain = recording(&mut faults_on_sse());
    assert_eq!(timeline(&format!("\u{feff}{}\r\n", plain.replace('\n', "\r\n"))), timeline(&plain));
}

#[test]
fn damage_is_named_by_its_line_and_a_later_format_by_its_version() {
    let good = recording(&mut faults_on_sse());
    let cases = [
        (
            good.replacen("\"mcp-sansio-recording\":2", "\"mcp-sansio-recording\":3", 1),
            "format version 3",
        ),
        (
            good.replacen("\"do\":\"request\"", "\"do\":\"requ", 1),
            "line 2 of the recording is damaged: it is not JSON",
        ),
        (
            good.replacen("\"status\":200", "\"status\":\"ok\"", 1),
            "line 6 of the recording is damaged: its \"status\"",
        ),
        (
            good.replacen("\"seed\":0", "\"seed\":[]", 1),
            "line 1 of the recording is damaged: its \"seed\"",
        ),
        (
            good.replacen("\"text\":\"GET", "\"test\":\"GET", 1),
            "line 3 of the recording is damaged: its \"text\"",
        ),
        ("hello".into(), "not the start of a recording"),
        (String::new(), "not the start of a recording"),
    ];
    for (recording, says) in cases {
        let error = timeline(&recording).unwrap_err();
        assert!(error.to_string().contains(says), "{error}");
    }
}
