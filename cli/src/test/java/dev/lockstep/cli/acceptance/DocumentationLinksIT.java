package dev.lockstep.cli.acceptance;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Streams;
import com.google.common.graph.Traverser;
import dev.lockstep.cli.fixture.Release;
import java.io.File;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.commonmark.ext.gfm.tables.TablesExtension;
import org.commonmark.ext.heading.anchor.IdGenerator;
import org.commonmark.node.AbstractVisitor;
import org.commonmark.node.Heading;
import org.commonmark.node.Image;
import org.commonmark.node.Link;
import org.commonmark.parser.Parser;
import org.commonmark.renderer.text.TextContentRenderer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Every relative link and anchor in the Markdown files resolves, wherever they are read. */
class DocumentationLinksIT {
  private static final Parser PARSER =
      Parser.builder().extensions(List.of(TablesExtension.create())).build();
  private static final Set<String> NOT_OURS = Set.of(".git", "node_modules", "target");

  @Test
  void linksResolveInTheCheckout() throws IOException {
    assertThat(brokenLinks(Path.of(".."))).isEmpty();
  }

  @Test
  void linksResolveInTheReleaseArchive() throws IOException {
    assertThat(brokenLinks(Release.home())).isEmpty();
  }

  @Test
  void aMissingFileOrHeadingIsReported(@TempDir Path directory) throws IOException {
    Path root = Files.createDirectory(directory.resolve("root"));
    Files.writeString(directory.resolve("outside.md"), "");
    Files.writeString(root.resolve("guide.md"), "## Run `verify`, twice\n");
    Files.writeString(
        root.resolve("README.md"),
        """
        # Title

        [a](guide.md#run-verify-twice) [b](#title) <https://example.com/x.md> `[c](code.md)`

        | Broken |
        |---|
        | [d](guide.md#title) [e](#run) ![f](gone.png) [g](../outside.md) |
        """);

    assertThat(brokenLinks(root))
        .containsExactly(
            "README.md: guide.md#title",
            "README.md: #run",
            "README.md: gone.png",
            "README.md: ../outside.md");
  }

  private static List<String> brokenLinks(Path directory) throws IOException {
    Path root = directory.toRealPath();
    List<Path> pages = markdownFiles(root);
    assertThat(pages).contains(root.resolve("README.md"));
    var broken = new ArrayList<String>();
    for (Path page : pages) {
      for (String destination : Page.parse(page).destinations) {
        URI link = URI.create(destination);
        if (!link.isAbsolute() && !resolves(root, page, link)) {
          broken.add(root.relativize(page) + ": " + destination);
        }
      }
    }
    return broken;
  }

  private static boolean resolves(Path root, Path page, URI link) throws IOException {
    Path target = link.getPath().isEmpty() ? page : page.resolveSibling(link.getPath()).normalize();
    return target.startsWith(root)
        && Files.exists(target)
        && (link.getFragment() == null || Page.parse(target).anchors.contains(link.getFragment()));
  }

  private static List<Path> markdownFiles(Path root) {
    Traverser<File> tree =
        Traverser.forTree(
            file ->
                file.isDirectory()
                    ? List.of(file.listFiles((parent, name) -> !NOT_OURS.contains(name)))
                    : List.of());
    return Streams.stream(tree.breadthFirst(root.toFile()))
        .filter(file -> file.getName().endsWith(".md"))
        .map(File::toPath)
        .toList();
  }

  private static final class Page extends AbstractVisitor {
    private final IdGenerator ids = IdGenerator.builder().build();
    private final List<String> anchors = new ArrayList<>();
    private final List<String> destinations = new ArrayList<>();

    static Page parse(Path file) throws IOException {
      var page = new Page();
      PARSER.parse(Files.readString(file)).accept(page);
      return page;
    }

    @Override
    public void visit(Heading heading) {
      anchors.add(ids.generateId(TextContentRenderer.builder().build().render(heading).strip()));
      visitChildren(heading);
    }

    @Override
    public void visit(Link link) {
      destinations.add(link.getDestination());
      visitChildren(link);
    }

    @Override
    public void visit(Image image) {
      destinations.add(image.getDestination());
    }
  }
}
