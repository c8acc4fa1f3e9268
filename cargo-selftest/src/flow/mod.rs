#[derive(Clone, Debug, Default)]
pub struct Flow {
    pub edges: Vec<(usize, Option<String>, usize)>,
    pub doubts: Vec<String>,
}
pub fn derive(_: &crate::index::Index, _: usize) -> Flow {
    Flow::default()
}
