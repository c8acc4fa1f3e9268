#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Image {
    pub url: String,
    pub width: u32,
}

/// Knows where pictures are served, and in which widths.
#[derive(Debug)]
pub struct ImageUtility {
    base_url: String,
}

const WIDTHS: [u32; 3] = [64, 256, 1024];

#[selftest::component]
impl ImageUtility {
    pub fn new(base_url: &str) -> ImageUtility {
        ImageUtility {
            base_url: base_url.trim_end_matches('/').to_owned(),
        }
    }

    /// The smallest stored copy that is at least `width` wide, or else the largest.
    pub fn load_image(&self, picture: &str, width: u32) -> Image {
        let width = WIDTHS
            .into_iter()
            .find(|&stored| stored >= width)
            .unwrap_or(1024);
        Image {
            url: format!("{}/{width}/{picture}", self.base_url),
            width,
        }
    }
}
