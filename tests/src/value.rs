//! Reads JSON in the shape a test expects, and shows the value when it has another.

use serde_json::Value;

pub trait Expect {
    fn text(&self) -> &str;
    fn number(&self) -> f64;
    fn items(&self) -> &[Value];
    /// An array of strings.
    fn texts(&self) -> Vec<&str>;
    /// One string field of each object in an array.
    fn each(&self, field: &str) -> Vec<&str>;
}

impl Expect for Value {
    #[track_caller]
    fn text(&self) -> &str {
        let Self::String(text) = self else { panic!("not a string: {self}") };
        text
    }

    #[track_caller]
    fn number(&self) -> f64 {
        let Some(number) = self.as_f64() else { panic!("not a number: {self}") };
        number
    }

    #[track_caller]
    fn items(&self) -> &[Value] {
        let Self::Array(items) = self else { panic!("not an array: {self}") };
        items
    }

    #[track_caller]
    fn texts(&self) -> Vec<&str> {
        self.items().iter().map(Self::text).collect()
    }

    #[track_caller]
    fn each(&self, field: &str) -> Vec<&str> {
        self.items().iter().map(|item| item[field].text()).collect()
    }
}
