//! An ELF file that describes memory of this process. It has symbols and DWARF, but no code of its own.

use gimli::write::{Dwarf, EndianVec, FrameTable, Sections};
use gimli::{LittleEndian, SectionId};
use object::write::elf::{FileHeader, SectionHeader, Sym, Writer};
use object::{Endianness, elf};

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

#[derive(Default)]
pub struct Image {
    pub dwarf: Dwarf,
    pub frames: FrameTable,
    pub symbols: Vec<Symbol>,
}

/// A function. Each gets a section of its own, since those of other files may lie between two of them.
pub struct Symbol {
    pub name: Vec<u8>,
    pub address: u64,
    pub size: u64,
}

impl Image {
    pub fn write(mut self) -> Result<Vec<u8>> {
        let mut sections = Sections::new(EndianVec::new(LittleEndian));
        self.dwarf.write(&mut sections)?;
        self.frames.write_debug_frame(&mut sections.debug_frame)?;
        let mut contents = Vec::new();
        sections.for_each_mut(|id, section| -> Result<()> {
            contents.extend(Some((id, section.take())).filter(|(_, bytes)| !bytes.is_empty()));
            Ok(())
        })?;
        write_file(&self.symbols, &contents)
    }
}

fn write_file(symbols: &[Symbol], dwarf: &[(SectionId, Vec<u8>)]) -> Result<Vec<u8>> {
    let mut file = Vec::new();
    let mut writer = Writer::new(Endianness::Little, true, &mut file);

    writer.reserve_file_header();
    writer.reserve_null_section_index();
    writer.reserve_null_symbol_index();
    let text = writer.add_section_name(b".text");
    let mut code_sections = Vec::new();
    let mut entries = Vec::new();
    for symbol in symbols {
        let section = writer.reserve_section_index();
        writer.reserve_symbol_index(Some(section));
        entries.push((symbol, section, writer.add_string(&symbol.name)));
        code_sections.push(SectionHeader {
            sh_type: elf::SHT_NOBITS,
            sh_flags: elf::SHF_ALLOC | elf::SHF_EXECINSTR,
            sh_addr: symbol.address,
            sh_size: symbol.size,
            ..SectionHeader::default()
        });
    }
    let mut dwarf_sections = Vec::new();
    for (id, bytes) in dwarf {
        writer.reserve_section_index();
        let sh_size = bytes.len() as u64;
        let sh_offset = writer.reserve(sh_size, 1);
        let header = SectionHeader { sh_type: elf::SHT_PROGBITS, sh_offset, sh_size, ..SectionHeader::default() };
        dwarf_sections.push((writer.add_section_name(id.name().as_bytes()), header));
    }
    writer.reserve_symtab_section_index();
    writer.reserve_strtab_section_index();
    writer.reserve_shstrtab_section_index();
    writer.reserve_symtab();
    writer.reserve_strtab()?;
    writer.reserve_shstrtab()?;
    writer.reserve_section_headers();

    writer.write_file_header(&FileHeader { e_type: elf::ET_EXEC, e_machine: elf::EM_X86_64, ..Default::default() })?;
    dwarf.iter().for_each(|(_, bytes)| writer.write(bytes));
    writer.write_null_symbol();
    for (symbol, section, name) in entries {
        writer.write_symbol(&Sym {
            section: Some(section.0),
            st_name: writer.string_offset(Some(name)),
            st_info: elf::SymbolInfo::new(elf::STB_GLOBAL, elf::STT_FUNC),
            st_value: symbol.address,
            st_size: symbol.size,
            st_other: Default::default(),
            st_shndx: Default::default(),
        });
    }
    writer.write_strtab();
    writer.write_shstrtab();
    writer.write_null_section_header();
    for (name, header) in code_sections.into_iter().map(|header| (text, header)).chain(dwarf_sections) {
        writer.write_section_header(&SectionHeader { sh_name: writer.section_name_offset(Some(name)), ..header });
    }
    // Only the null symbol is local.
    writer.write_symtab_section_header(1);
    writer.write_strtab_section_header();
    writer.write_shstrtab_section_header();
    Ok(file)
}
