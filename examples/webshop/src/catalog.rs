use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ItemId(pub u32);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Item {
    pub name: String,
    pub cents: u32,
    pub stock: u32,
    pub picture: Option<String>,
}

/// What is for sale.
#[derive(Debug, Default)]
pub struct Catalog {
    items: BTreeMap<ItemId, Item>,
}

#[selftest::component]
impl Catalog {
    pub fn new() -> Catalog {
        Catalog::default()
    }

    pub fn add(&mut self, name: &str, cents: u32, stock: u32, picture: Option<&str>) -> ItemId {
        let id = ItemId(self.items.len() as u32 + 1);
        let item = Item {
            name: name.to_owned(),
            cents,
            stock,
            picture: picture.map(str::to_owned),
        };
        self.items.insert(id, item);
        id
    }

    pub fn item_detail(&self, id: ItemId) -> Option<&Item> {
        self.items.get(&id)
    }

    /// The items in stock whose name holds `words`, in any case.
    pub fn search(&self, words: &str) -> Vec<ItemId> {
        let words = words.to_lowercase();
        let found = self
            .items
            .iter()
            .filter(|(_, item)| item.stock > 0 && item.name.to_lowercase().contains(&words));
        found.map(|(id, _)| *id).collect()
    }
}
