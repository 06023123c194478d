//! Running a script, and shrinking one that fails.

use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};

use mcp_sansio_testkit::Choices;

use crate::scenario::Scenario;
use crate::world::World;
use crate::{Promise, Tally, Violation};

/// All the choices of one run. Any bytes will do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Script(Vec<u8>);

impl Script {
    /// The script that a seed stands for.
    pub fn seeded(seed: u64) -> Self {
        Self::new(Choices::seeded(seed).rest())
    }

    /// A script of exactly these bytes.
    pub fn new(bytes: &[u8]) -> Self {
        Self(bytes.into())
    }

    /// A script whose client uses OAuth, with all other choices taken from these bytes.
    pub fn with_oauth(bytes: &[u8]) -> Self {
        Self([&[Scenario::WITH_OAUTH], bytes].concat())
    }

    /// The bytes, as a fuzzer's corpus holds them.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// Plays the script, and adds what happened to `tally`.
    ///
    /// # Errors
    /// The first promise that the session broke.
    pub fn run(&self, tally: &mut Tally) -> Result<(), Violation> {
        self.play(tally, None)
    }

    /// Plays the script, and tells what happened, a line for each step.
    pub fn trace(&self) -> Vec<String> {
        let mut lines = Vec::new();
        if let Err(violation) = self.play(&mut Tally::default(), Some(&mut lines)) {
            lines.push(violation.to_string());
        }
        lines
    }

    /// A script with as few and as dull moves as still break the same promise.
    #[must_use]
    pub fn shrink(mut self) -> Self {
        let broken = |script: &Self| script.run(&mut Tally::default()).err().map(|it| it.promise);
        let Some(promise) = broken(&self) else { return self };
        loop {
            let before = self.clone();
            let mut adopt = |script: &mut Self, simpler: Self| {
                if broken(&simpler) == Some(promise) {
                    *script = simpler;
                }
            };
            self.drop_moves(&mut adopt);
            self.dull_choices(&mut adopt);
            if self == before {
                return self;
            }
        }
    }

    fn drop_moves(&mut self, adopt: &mut impl FnMut(&mut Self, Self)) {
        for Range { start, end } in Scenario::read(&self.0).spans.into_iter().rev() {
            let shorter = Self([&self.0[..start], &self.0[end..]].concat());
            adopt(self, shorter);
        }
    }

    fn dull_choices(&mut self, adopt: &mut impl FnMut(&mut Self, Self)) {
        for index in 0..self.0.len() {
            if self.0[index] != 0 {
                let mut duller = self.clone();
                duller.0[index] = 0;
                adopt(self, duller);
            }
        }
    }

    fn play(&self, tally: &mut Tally, trace: Option<&mut Vec<String>>) -> Result<(), Violation> {
        let scenario = Scenario::read(&self.0);
        let run = AssertUnwindSafe(|| World::new(&scenario.setup, tally, trace).play(&scenario));
        panic::catch_unwind(run).unwrap_or_else(|payload| {
            let words = payload.downcast_ref::<String>().map(String::as_str);
            let detail = words.or(payload.downcast_ref::<&str>().copied()).unwrap_or_default();
            Err(Violation { promise: Promise::NoPanic, detail: detail.into() })
        })
    }
}
