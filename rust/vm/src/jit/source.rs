//! Where a class's source is, for debuggers and listings.

use crate::metadata::Class;

/// `a/B.java`, from the root of the sources. Where the class does not say, it is the file that javac would expect.
pub fn path(class: &Class) -> String {
    let named = class.definition().and_then(|class| class.source_file.as_deref()).filter(|file| !file.is_empty());
    let outermost = class.name.rsplit('/').next().and_then(|name| name.split(['$', '+']).find(|part| !part.is_empty()));
    let file = named.map_or_else(|| format!("{}.java", outermost.unwrap_or("Unknown")), str::to_owned);
    if class.package().is_empty() { file } else { format!("{}/{file}", class.package()) }
}
