//! Shared objects: reading and changing the names by which they need each other, and making one from addresses.

use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};

use memmap2::{MmapMut, MmapOptions};
use object::elf::{self, DynamicTag, FileHeader64};
use object::read::elf::{Dyn, FileHeader as _, ProgramHeader as _};
use object::write::elf::{FileHeader, ProgramHeader, Sym, Verdef, Writer};
use object::{Endianness, LittleEndian};

/// The version that HotSpot gives its symbols, and that libraries therefore ask for.
const SYMBOL_VERSION: &[u8] = b"SUNWprivate_1.1";

/// A private mapping of a library's file.
pub struct SharedObject {
    bytes: MmapMut,
    /// Where the names of its dynamic section and of its symbols are.
    strings: Range<usize>,
    /// The entries of that section that have a name, with where each is.
    names: Vec<(DynamicTag, Range<usize>)>,
}

impl SharedObject {
    /// It refuses a file that is cut short, which would crash the dynamic loader.
    pub fn read(path: &Path) -> Result<SharedObject, String> {
        // SAFETY: a library is not rewritten in place while it is being loaded.
        let bytes = File::open(path).and_then(|file| unsafe { MmapOptions::new().map_copy(&file) });
        let bytes = bytes.map_err(|error| error.to_string())?;
        let header = FileHeader64::<LittleEndian>::parse(&*bytes).ok().filter(|header| header.is_little_endian());
        let header = header.filter(|header| header.e_machine(LittleEndian) == elf::EM_X86_64);
        let header = header.ok_or("this is no shared library for Linux on x86-64")?;
        let (strings, names) = find_names(header, &bytes).ok_or("the library is damaged or cut short")?;
        Ok(SharedObject { bytes, strings, names })
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Whether the name of any symbol that it imports or exports may have this in it.
    pub fn mentions(&self, part: &str) -> bool {
        memchr::memmem::find(&self.bytes[self.strings.clone()], part.as_bytes()).is_some()
    }

    pub fn needed(&self) -> impl Iterator<Item = &str> {
        self.named(elf::DT_NEEDED)
    }

    pub fn own_name(&self) -> Option<&str> {
        self.named(elf::DT_SONAME).next()
    }

    /// The files of those needed libraries that it finds by way of its own `path`.
    pub fn neighbours(&self, path: &Path, is_wanted: impl Fn(&str) -> bool) -> Vec<PathBuf> {
        let origin = path.parent().unwrap_or(path).to_string_lossy();
        let search_path = self.named(elf::DT_RUNPATH).chain(self.named(elf::DT_RPATH)).flat_map(|all| all.split(':'));
        let expand = |entry: &str| entry.replace("${ORIGIN}", &origin).replace("$ORIGIN", &origin);
        let directories = Vec::from_iter(search_path.filter(|entry| entry.contains("ORIGIN")).map(expand));
        let find = |name| directories.iter().map(|directory| Path::new(directory).join(name)).find(|it| it.exists());
        self.needed().filter(|name| is_wanted(name)).filter_map(find).collect()
    }

    /// Changes its own name, and those that it needs and `new_name` has another for.
    pub fn rename(&mut self, new_name: impl Fn(&str) -> Option<String>, own_name: &str) -> Result<(), String> {
        let change = |(tag, place): &(DynamicTag, Range<usize>)| match *tag {
            elf::DT_NEEDED => Some((place.clone(), new_name(self.text(place)?)?)),
            elf::DT_SONAME => Some((place.clone(), own_name.to_owned())),
            _ => None,
        };
        for (place, name) in Vec::from_iter(self.names.iter().filter_map(change)) {
            if name.len() > place.len() {
                return Err(format!("the name {} is too short for a copy", self.text(&place).unwrap_or_default()));
            }
            self.bytes[place.start..][..=name.len()].copy_from_slice(&[name.as_bytes(), &[0]].concat());
        }
        Ok(())
    }

    fn named(&self, wanted: DynamicTag) -> impl Iterator<Item = &str> {
        self.names.iter().filter(move |(tag, _)| *tag == wanted).filter_map(|(_, place)| self.text(place))
    }

    fn text(&self, place: &Range<usize>) -> Option<&str> {
        str::from_utf8(&self.bytes[place.clone()]).ok()
    }
}

type Names = (Range<usize>, Vec<(DynamicTag, Range<usize>)>);

/// It goes by segments, as the loader does, since sections may have been stripped.
fn find_names(header: &FileHeader64<LittleEndian>, bytes: &[u8]) -> Option<Names> {
    let segments = header.program_headers(LittleEndian, bytes).ok()?;
    let mut loaded = segments.iter().filter(|segment| segment.p_type(LittleEndian) == elf::PT_LOAD);
    loaded.clone().try_for_each(|segment| segment.data(LittleEndian, bytes).map(drop)).ok()?;
    let entries = segments.iter().find_map(|segment| segment.dynamic(LittleEndian, bytes).ok()?)?;
    let entries = entries.iter().map(|entry| (entry.tag(LittleEndian), entry.val(LittleEndian)));
    let entries = entries.take_while(|&(tag, _)| tag != elf::DT_NULL);

    let value = |wanted| entries.clone().find_map(|(tag, value)| (tag == wanted).then_some(value));
    let address = value(elf::DT_STRTAB)?;
    let size = value(elf::DT_STRSZ)?;
    let strings = loaded.find_map(|segment| segment.data_range(LittleEndian, bytes, address, size).ok()?)?;
    let start = strings.as_ptr().addr() - bytes.as_ptr().addr();
    let place = |(tag, offset): (DynamicTag, u64)| {
        let length = memchr::memchr(0, strings.get(offset as usize..)?)?;
        Some((tag, start + offset as usize..start + offset as usize + length))
    };
    let named =
        entries.filter(|(tag, _)| [elf::DT_NEEDED, elf::DT_SONAME, elf::DT_RPATH, elf::DT_RUNPATH].contains(tag));
    Some((start..start + strings.len(), named.map(place).collect::<Option<_>>()?))
}

/// A library with no code, whose symbols are absolute addresses in this process. Its addresses are its file's offsets.
pub fn library_of(name: &str, exports: &[(String, usize)]) -> object::write::Result<Vec<u8>> {
    const VERSIONS: u16 = 2;
    let mut file = Vec::new();
    let mut writer = Writer::new(Endianness::Little, true, &mut file);

    writer.reserve_file_header();
    writer.reserve_program_headers(3);
    let own_name = writer.add_dynamic_string(name.as_bytes());
    let version = writer.add_dynamic_string(SYMBOL_VERSION);
    let symbols = Vec::from_iter(exports.iter().map(|(name, address)| {
        writer.reserve_dynamic_symbol_index();
        (writer.add_dynamic_string(name.as_bytes()), *address as u64)
    }));
    let symbol_count = symbols.len() as u32 + 1;
    let entries = [
        (elf::DT_SYMTAB, writer.reserve_dynsym()),
        (elf::DT_STRTAB, writer.reserve_dynstr()?),
        (elf::DT_STRSZ, writer.dynstr_len().into()),
        (elf::DT_HASH, writer.reserve_hash(1, symbol_count)),
        (elf::DT_VERSYM, writer.reserve_gnu_versym()),
        (elf::DT_VERDEF, writer.reserve_gnu_verdef(VERSIONS, VERSIONS.into())),
        (elf::DT_VERDEFNUM, VERSIONS.into()),
        (elf::DT_SONAME, writer.dynamic_string_offset(Some(own_name)).into()),
        (elf::DT_NULL, 0),
    ];
    let dynamic = writer.reserve_dynamic(entries.len());
    let end = writer.reserved_len();

    writer.write_file_header(&FileHeader { e_type: elf::ET_DYN, e_machine: elf::EM_X86_64, ..Default::default() })?;
    writer.write_align_program_headers();
    // Without the last, the loader would make every stack executable.
    for (p_type, range, p_align) in
        [(elf::PT_LOAD, 0..end, 4096), (elf::PT_DYNAMIC, dynamic..end, 8), (elf::PT_GNU_STACK, 0..0, 16)]
    {
        writer.write_program_header(&ProgramHeader {
            p_type,
            p_flags: elf::PF_R | elf::PF_W,
            p_offset: range.start,
            p_vaddr: range.start,
            p_paddr: range.start,
            p_filesz: range.end - range.start,
            p_memsz: range.end - range.start,
            p_align,
        });
    }
    writer.write_null_dynamic_symbol();
    for &(name, address) in &symbols {
        writer.write_dynamic_symbol(&Sym {
            section: None,
            st_name: writer.dynamic_string_offset(Some(name)),
            st_info: elf::SymbolInfo::new(elf::STB_GLOBAL, elf::STT_FUNC),
            st_other: Default::default(),
            st_shndx: elf::SHN_ABS,
            st_value: address,
            st_size: 0,
        });
    }
    writer.write_dynstr();
    // With one bucket, any hash will do.
    writer.write_hash(1, symbol_count, |index| (index != 0).then_some(0));
    writer.write_null_gnu_versym();
    symbols.iter().for_each(|_| writer.write_gnu_versym(elf::VersionIndex(VERSIONS).into()));
    writer.write_align_gnu_verdef();
    let versions =
        [(1, elf::VER_FLG_BASE, own_name, name.as_bytes()), (VERSIONS, Default::default(), version, SYMBOL_VERSION)];
    for (index, flags, id, text) in versions {
        writer.write_gnu_verdef(&Verdef {
            version: elf::VER_DEF_CURRENT,
            flags,
            index: elf::VersionIndex(index),
            aux_count: 1,
            name: writer.dynamic_string_offset(Some(id)),
            hash: elf::hash(text),
        });
    }
    writer.write_align_dynamic();
    entries.into_iter().try_for_each(|(tag, value)| writer.write_dynamic(tag, value))?;
    Ok(file)
}
