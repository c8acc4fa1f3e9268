//! What bounds a walk.

/// Past any of these the walk gives up.
const MAX_STEPS: usize = 40_000;
const MAX_EDGES: usize = 40_000;
const MAX_DEPTH: usize = 160;
/// Each guess at a callee multiplies the work, so helpers behind more than this are not followed.
const MAX_GUESSES: usize = 1;

#[derive(Default)]
pub struct Budget {
    pub is_exhausted: bool,
    /// How many guessed callees the walk is inside.
    pub guesses: usize,
    steps: usize,
    depth: usize,
}

impl Budget {
    /// Whether one more step may be taken, with a graph of so many edges. If so, `leave` must follow it.
    pub fn enter(&mut self, edges: usize) -> bool {
        self.steps += 1;
        self.is_exhausted |= self.steps > MAX_STEPS || self.depth > MAX_DEPTH || edges > MAX_EDGES;
        self.depth += usize::from(!self.is_exhausted);
        !self.is_exhausted
    }

    pub fn leave(&mut self) {
        self.depth -= 1;
    }

    /// Whether a helper may be followed. Half of each limit is left for the code that is already being walked.
    pub fn has_room(&self, edges: usize) -> bool {
        self.steps < MAX_STEPS / 2
            && self.depth < MAX_DEPTH / 2
            && edges < MAX_EDGES / 2
            && self.guesses <= MAX_GUESSES
    }
}
