"""Each scenario uses one library as a Python programmer would, and yields what it sees.

`java` loads a class by name. It is tierup's `load_class` or JPype's `JClass`, so both VMs run the very same calls.
"""

import hashlib
from pathlib import Path

PROPERTIES = {
    "java.awt.headless": "true",
    "user.language": "en",
    "user.timezone": "UTC",
    "log4j2.loggerContextFactory": "org.apache.logging.log4j.simple.SimpleLoggerContextFactory",
}

TITLES = ["The quick brown fox", "Lazy dogs sleep", "A quick sleep, a brown dog", "Füchse sind schnell"]


def failure(action):
    """Return the first line of the message of the Java exception that `action` raises."""
    try:
        action()
    except Exception as error:
        return getattr(error, "throwable", error).getMessage().splitlines()[0]
    raise AssertionError("nothing was raised")


def h2(java, directory):
    url = f"jdbc:h2:{directory}/books"
    with java("java.sql.DriverManager").getConnection(url) as connection:
        statement = connection.createStatement()
        statement.execute("create table book(id int primary key, title varchar, price decimal(6, 2), sold date)")
        insert = connection.prepareStatement("insert into book values(?, ?, ?, dateadd(day, ?, date '2024-02-01'))")
        for number in range(200):
            insert.setInt(1, number)
            insert.setString(2, TITLES[number % 4])
            insert.setBigDecimal(3, java("java.math.BigDecimal")(f"{number * 7 % 50}.95"))
            insert.setInt(4, number)
            insert.addBatch()
        yield sum(insert.executeBatch())
        yield failure(lambda: statement.execute("insert into book(id) values(7)"))
    with java("java.sql.DriverManager").getConnection(url) as connection:
        query = "select title, sum(price), max(sold), rank() over(order by sum(price)) from book group by title"
        rows = connection.createStatement().executeQuery(f"{query} order by title")
        while rows.next():
            yield rows.getString(1), str(rows.getBigDecimal(2)), str(rows.getDate(3)), int(rows.getLong(4))


def jackson(java, directory):
    mapper = java("com.fasterxml.jackson.databind.ObjectMapper")()
    tree = mapper.readTree('{"name": "caf\\u00e9 \U0001f600", "sizes": [1, 2.5e3, 12345678901234567890], "none": null}')
    yield tree.get("name").asText(), [size.getClass().getSimpleName() for size in tree.get("sizes")]
    yield mapper.writerWithDefaultPrettyPrinter().writeValueAsString(tree.put("added", True))
    # Any class with public fields is a bean to Jackson.
    bean = mapper.readValue('{"gridx": 3, "weighty": "0.5"}', java("java.awt.GridBagConstraints").class_)
    yield int(bean.gridx), float(bean.weighty), mapper.writeValueAsString(bean)
    yield failure(lambda: mapper.readTree('{"open": [1, 2}'))


def lucene(java, directory):
    def load(name):
        return java(f"org.apache.lucene.{name}")

    analyzer = load("analysis.standard.StandardAnalyzer")()
    with load("store.FSDirectory").open(java("java.io.File")(directory).toPath()) as store:
        with load("index.IndexWriter")(store, load("index.IndexWriterConfig")(analyzer)) as writer:
            for number in range(120):
                document = load("document.Document")()
                text = f"{TITLES[number % 4]} {'again ' * (number % 7)}number{number}"
                document.add(load("document.TextField")("title", text, load("document.Field$Store").YES))
                writer.addDocument(document)
                if number % 50 == 0:
                    writer.commit()
            writer.forceMerge(1)
        yield store.getClass().getSimpleName()
        with load("index.DirectoryReader").open(store) as reader:
            searcher = load("search.IndexSearcher")(reader)
            parser = load("queryparser.classic.QueryParser")("title", analyzer)
            for query in ["quick AND dog", '"brown fox" again', "fuchse~1", "number11*"]:
                for hit in searcher.search(parser.parse(query), 2).scoreDocs:
                    yield query, float(hit.score), searcher.storedFields().document(hit.doc).get("title")


def poi(java, directory):
    workbook_class, path = java("org.apache.poi.xssf.usermodel.XSSFWorkbook"), f"{directory}/books.xlsx"
    with workbook_class() as workbook, java("java.io.FileOutputStream")(path) as file:
        sheet = workbook.createSheet("Bücher")
        for number, title in enumerate(TITLES):
            row = sheet.createRow(number)
            row.createCell(0).setCellValue(title)
            row.createCell(1).setCellValue(number * 1.25)
            row.createCell(2).setCellFormula(f"SUM(B1:B{number + 1}) * LEN(A{number + 1})")
        workbook.write(file)
    with workbook_class(path) as workbook:
        evaluator = workbook.getCreationHelper().createFormulaEvaluator()
        formatter = java("org.apache.poi.ss.usermodel.DataFormatter")()
        yield workbook.getSheetName(0)
        for row in workbook.getSheetAt(0):
            yield [formatter.formatCellValue(cell, evaluator) for cell in row]


def pdfbox(java, directory):
    def load(name):
        return java(f"org.apache.pdfbox.{name}")

    path = f"{directory}/titles.pdf"
    with load("pdmodel.PDDocument")() as document:
        typeface = load("pdmodel.PDDocument").class_.getResourceAsStream(
            "/org/apache/pdfbox/resources/ttf/LiberationSans-Regular.ttf"
        )
        font = load("pdmodel.font.PDType0Font").load(document, typeface)
        for title in TITLES:
            page = load("pdmodel.PDPage")()
            document.addPage(page)
            with load("pdmodel.PDPageContentStream")(document, page) as content:
                content.beginText()
                content.setFont(font, 12)
                content.newLineAtOffset(72, 700)
                content.showText(title)
                content.endText()
        document.save(path)
    with load("Loader").loadPDF(java("java.io.File")(path)) as document:
        yield int(document.getNumberOfPages()), load("text.PDFTextStripper")().getText(document)


def okio(java, directory):
    """Okio is written in Kotlin."""
    path, files = java("okio.Path").get(f"{directory}/titles.gz"), java("okio.FileSystem").SYSTEM
    with java("okio.Okio").buffer(java("okio.GzipSink")(files.sink(path))) as sink:
        for title in TITLES * 50:
            sink.writeUtf8(title).writeByte(10)
    yield hashlib.sha256(Path(directory, "titles.gz").read_bytes()).hexdigest()
    with java("okio.Okio").buffer(java("okio.GzipSource")(files.source(path))) as source:
        yield source.readUtf8Line(), source.readByteString().sha256().base64()
        yield failure(lambda: files.sink(None))
    yield java("kotlin.text.Regex")("[aeiouü]+").replace(" ".join(TITLES), "<$0>")


SCENARIOS = {scenario.__name__: scenario for scenario in [h2, jackson, lucene, poi, pdfbox, okio]}


def lines(name, java, directory):
    return [repr(seen) for seen in SCENARIOS[name](java, str(directory))]
