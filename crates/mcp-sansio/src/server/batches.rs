//! Collecting the responses to a batch (JSON-RPC 2.0, section 6), which only 2025-03-26 has.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use super::ids::BatchId;

#[derive(Default)]
pub(super) struct Batches {
    open: BTreeMap<BatchId, Batch>,
    last: u64,
}

struct Batch {
    awaited: usize,
    responses: Vec<u8>,
}

impl Batches {
    pub(super) const MAX_MESSAGES: usize = 100;

    pub(super) fn entries(&self) -> usize {
        self.open.len()
    }

    pub(super) fn open(&mut self, messages: usize) -> BatchId {
        self.last += 1;
        self.open.insert(BatchId(self.last), Batch { awaited: messages, responses: Vec::new() });
        BatchId(self.last)
    }

    /// One message is done with. After the last, this gives the batch's response, which may be
    /// none.
    pub(super) fn add(
        &mut self,
        id: BatchId,
        response: Option<Vec<u8>>,
    ) -> Option<Option<Vec<u8>>> {
        let batch = self.open.get_mut(&id)?;
        if let Some(response) = response {
            batch.responses.push(if batch.responses.is_empty() { b'[' } else { b',' });
            batch.responses.extend(response);
        }
        batch.awaited -= 1;
        if batch.awaited > 0 {
            return None;
        }
        let mut responses = self.open.remove(&id)?.responses;
        responses.push(b']');
        Some(Some(responses).filter(|responses| responses.len() > 1))
    }
}
