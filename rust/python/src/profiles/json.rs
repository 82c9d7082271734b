//! The JSON of a profile, where serde's own handling will not do: objects keep the order of their members, and a
//! [`Text`] may hold what serde cannot write.

use std::fmt;
use std::marker::PhantomData;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use super::text::{Piece, Text};

/// Reads an object as its members, in the order of the file.
pub fn in_order<'de, D: Deserializer<'de>, V: Deserialize<'de>>(json: D) -> Result<Vec<(Text, V)>, D::Error> {
    struct Members<V>(PhantomData<V>);

    impl<'de, V: Deserialize<'de>> Visitor<'de> for Members<V> {
        type Value = Vec<(Text, V)>;

        fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
            formatter.write_str("an object")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Self::Value, A::Error> {
            std::iter::from_fn(|| object.next_entry().transpose()).collect()
        }
    }

    json.deserialize_map(Members(PhantomData))
}

pub trait ToJson {
    fn write(&self, json: &mut Vec<u8>);
}

/// Writes a value that has no [`Text`] in it.
pub struct Plain<'a, T: ?Sized>(pub &'a T);

/// Writes its parts as an array.
pub struct Row<'a>(pub &'a [&'a dyn ToJson]);

/// Writes pairs as the members of an object.
pub struct Object<'a, K, V>(pub &'a [(K, V)]);

fn write_each<T>(json: &mut Vec<u8>, [open, close]: [u8; 2], items: &[T], write: impl Fn(&T, &mut Vec<u8>)) {
    json.push(open);
    for (index, item) in items.iter().enumerate() {
        if index > 0 {
            json.push(b',');
        }
        write(item, json);
    }
    json.push(close);
}

impl<T: Serialize + ?Sized> ToJson for Plain<'_, T> {
    fn write(&self, json: &mut Vec<u8>) {
        serde_json::to_writer(json, self.0).expect("a vector takes any bytes");
    }
}

impl ToJson for Row<'_> {
    fn write(&self, json: &mut Vec<u8>) {
        write_each(json, *b"[]", self.0, |part, json| part.write(json));
    }
}

impl<K: ToJson, V: ToJson> ToJson for Object<'_, K, V> {
    fn write(&self, json: &mut Vec<u8>) {
        write_each(json, *b"{}", self.0, |(key, value), json| {
            key.write(json);
            json.push(b':');
            value.write(json);
        });
    }
}

impl<T: ToJson> ToJson for Vec<T> {
    fn write(&self, json: &mut Vec<u8>) {
        write_each(json, *b"[]", self, T::write);
    }
}

impl<A: ToJson, B: ToJson> ToJson for (A, B) {
    fn write(&self, json: &mut Vec<u8>) {
        Row(&[&self.0, &self.1]).write(json);
    }
}

impl ToJson for &dyn ToJson {
    fn write(&self, json: &mut Vec<u8>) {
        (**self).write(json);
    }
}

macro_rules! plain {
    ($($type:ty),*) => {$(
        impl ToJson for $type {
            fn write(&self, json: &mut Vec<u8>) {
                Plain(self).write(json);
            }
        }
    )*};
}

plain!(bool, u32, &str);

impl ToJson for Text {
    fn write(&self, json: &mut Vec<u8>) {
        if let Some(text) = self.as_str() {
            return text.write(json);
        }
        json.push(b'"');
        for piece in self.pieces() {
            match piece {
                Piece::Surrogate(unit) => json.extend(format!("\\u{unit:04x}").bytes()),
                Piece::Unicode(text) => {
                    let quoted = serde_json::Value::from(text).to_string();
                    json.extend(quoted[1..quoted.len() - 1].bytes());
                }
            }
        }
        json.push(b'"');
    }
}
