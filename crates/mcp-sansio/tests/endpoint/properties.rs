//! Whatever clients and handlers do, in any order, the promises hold.

use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::world::*;

/// What to do, and two numbers that pick whom to do it to.
type Step = (u8, usize, usize);

struct Play {
    w: World,
    clients: Vec<Client>,
    /// The channel of each request, whose id is its place here, and the client that sent it.
    sent: Vec<(Channel, usize)>,
    /// The tickets that have been neither used nor cancelled.
    running: BTreeSet<Ticket>,
    heard: Vec<(Channel, Value)>,
    /// The ids that some client has cancelled.
    cancelled: BTreeSet<usize>,
    /// The channels that were told to poll, or whose input has ended.
    excused: BTreeSet<Channel>,
}

fn pick<T: Clone>(items: impl IntoIterator<Item = T>, number: usize) -> Option<T> {
    let items = Vec::from_iter(items);
    items.get(number % items.len().max(1)).cloned()
}

impl Play {
    fn new(span: Duration) -> Self {
        let config = config().max_sessions(2).max_peer_calls(4).max_tasks(3).shutdown_grace(span);
        let mut w = World::new(config.session_timeout(span).question_timeout(span).task_ttl(span));
        w.add_tool(json!({"name": "work", "inputSchema": {"type": "object"}, "execution": {"taskSupport": "optional"}}));
        let kinds = EVERYWHERE.into_iter().chain([(OLD, Over::Http), ("2025-03-26", Over::Http)]);
        let clients = Vec::from_iter(kinds.map(|(version, over)| {
            let mut client = Client::new(version);
            client.capabilities["extensions"] = json!({"io.modelcontextprotocol/tasks": {}});
            w.join(client, over)
        }));
        let (sent, running, heard, cancelled, excused) = Default::default();
        Self { w, clients, sent, running, heard, cancelled, excused }
    }

    fn step(&mut self, (what, who, which): Step) {
        let (w, who) = (&mut self.w, who % self.clients.len());
        let (client, ticket) = (&self.clients[who], pick(self.running.iter().copied(), which));
        let ticket = ticket.unwrap_or(0.into());
        let channel = pick(w.wires.iter().filter(|it| !it.1.is_over()).map(|it| *it.0), which);
        let results = self.heard.iter().flat_map(|(_, it)| [&it["result"], &it["result"]["task"]]);
        let task = json!({"taskId": pick(results.filter_map(|it| it.get("taskId")), which)});
        let mut send = |w: &mut World, method, params| {
            let channel = w.post(client, &client.request(self.sent.len(), method, params));
            self.sent.push((channel, who));
        };
        match (what, channel) {
            (0..4, _) => {
                send(w, "tools/call", json!({"name": "work", "_meta": {"progressToken": 1}}))
            }
            (4, _) => send(w, "tools/call", json!({"name": "work", "task": {}})),
            (5, _) => send(w, "tasks/result", task),
            (6, _) => send(w, ["tasks/get", "tasks/cancel"][which % 2], task),
            (7, _) => send(
                w,
                "subscriptions/listen",
                json!({"notifications": {"toolsListChanged": true}}),
            ),
            (8..12, _) => {
                self.running.remove(&ticket);
                w.respond(ticket, if what < 10 { text("done") } else { Outcome::Ask(form("a")) });
            }
            (12, _) => _ = w.progress(ticket, json!({"progress": which})),
            (13, _) => _ = w.act(|it, now| it.detach(now, ticket)),
            (14, _) => {
                if w.act(|it, now| it.disconnect(now, ticket)) {
                    let ends = w.wires.iter().filter(|it| it.1.has_ended || it.1.is_stalled);
                    self.excused.extend(ends.map(|it| it.0));
                }
            }
            (15, _) => w.announce(Topic::Tools),
            (16, _) => {
                self.cancelled.insert(which % 8);
                w.notify(client, "notifications/cancelled", json!({"requestId": which % 8}));
            }
            (17 | 18, _) => {
                let questions =
                    self.heard.iter().filter(|it| it.1["method"] == "elicitation/create");
                if let Some((_, question)) = pick(questions, which) {
                    for client in &self.clients {
                        w.answer(client, question, json!({"action": "accept"}));
                    }
                }
            }
            (19 | 20, _) => {
                let id = pick(w.wires.values().filter_map(|it| it.last_event_id.clone()), which);
                w.bare(&client.with("last-event-id", &id.unwrap_or_default()), "GET");
            }
            (21, _) => _ = w.bare(client, if which % 4 == 0 { "DELETE" } else { "GET" }),
            (22, Some(channel)) => w.hang_up(channel),
            (23, Some(channel)) => {
                self.excused.insert(channel);
                w.input(Input::ended(channel));
            }
            (24, Some(channel)) => w.wire(channel).is_stalled = true,
            (25, Some(channel)) => w.unstall(channel),
            _ => w.pass(secs([1, 2, 20, 70][which % 4])),
        }
        self.observe();
    }

    fn observe(&mut self) {
        for request in self.w.requests.drain(..) {
            assert!(self.running.insert(request.ticket()));
        }
        for ticket in self.w.cancelled.drain(..) {
            assert!(self.running.remove(&ticket), "{ticket:?} was not running");
        }
        for channel in Vec::from_iter(self.w.wires.keys().copied()) {
            self.heard.extend(self.w.read(channel).into_iter().map(|it| (channel, it)));
        }
    }

    fn run(steps: &[Step], span: Duration, shuts_down: bool) -> Vec<(Channel, Value)> {
        let mut play = Self::new(span);
        steps.iter().for_each(|&step| play.step(step));
        if shuts_down {
            play.w.act(Endpoint::shutdown);
            play.w.pass(2 * span);
            assert!(play.w.endpoint.is_closed());
        } else {
            play.w.assert_nothing_is_left();
        }
        play.observe();
        assert!(play.running.is_empty(), "work outlived its caller");
        assert!(play.w.wires.values().all(Wire::is_over));

        let mut responses = BTreeMap::new();
        for (channel, message) in play.heard.iter().filter(|it| it.1.get("method").is_none()) {
            let Some(id) = message["id"].as_u64() else { continue };
            assert_eq!(responses.insert((channel, id), message), None, "{id} was answered twice");
            // Only a session's response can come on another channel, which has resumed its stream.
            let (own, who) = play.sent[id as usize];
            assert!(own == *channel || !play.clients[who].headers["mcp-session-id"].is_empty());
        }
        for (id, (own, _)) in play.sent.iter().enumerate() {
            let is_excused = play.cancelled.contains(&id) || play.excused.contains(own);
            // A request of a session that has ended is refused unread.
            let is_response =
                |it: &Value| it.get("method").is_none() && it.get("id").is_none_or(|it| it == id);
            let is_answered = play.heard.iter().any(|(on, it)| on == own && is_response(it));
            assert!(
                is_answered || is_excused || play.w.wires[own].is_aborted,
                "{id} got no answer"
            );
        }
        play.heard
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn all_work_ends_once_and_nothing_is_left(
        steps in prop::collection::vec((0..28_u8, 0..6_usize, 0..64_usize), 0..120),
        span in prop::sample::select(&[0, 5, 100][..]),
        shuts_down: bool,
    ) {
        let heard = Play::run(&steps, secs(span), shuts_down);
        prop_assert_eq!(heard, Play::run(&steps, secs(span), shuts_down));
    }
}
