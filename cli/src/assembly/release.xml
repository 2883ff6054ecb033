<?xml version="1.0" encoding="UTF-8"?>
<assembly xmlns="http://maven.apache.org/ASSEMBLY/2.2.0"
          xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
          xsi:schemaLocation="http://maven.apache.org/ASSEMBLY/2.2.0 https://maven.apache.org/xsd/assembly-2.2.0.xsd">
  <id>release</id>
  <formats>
    <format>tar.gz</format>
  </formats>

  <files>
    <file>
      <source>${project.build.directory}/lib/lockstep-cli.jar</source>
      <outputDirectory>lib</outputDirectory>
    </file>
  </files>

  <!-- The RocksDB, zstd and LZ4 jars carry their native libraries for Linux and macOS. -->
  <dependencySets>
    <dependencySet>
      <outputDirectory>lib</outputDirectory>
      <useProjectArtifact>false</useProjectArtifact>
    </dependencySet>
  </dependencySets>

  <fileSets>
    <fileSet>
      <directory>${project.basedir}/..</directory>
      <outputDirectory/>
      <includes>
        <include>bin/lockstep</include>
        <include>deploy/**/*.sh</include>
        <include>examples/**/*.sh</include>
      </includes>
      <excludes>
        <exclude>**/node_modules/**</exclude>
      </excludes>
      <fileMode>0755</fileMode>
    </fileSet>
    <fileSet>
      <directory>${project.basedir}/..</directory>
      <outputDirectory/>
      <includes>
        <include>CHANGELOG.md</include>
        <include>CONTRIBUTING.md</include>
        <include>LICENSE</include>
        <include>README.md</include>
        <include>deploy/**</include>
        <include>docs/**</include>
        <include>examples/**</include>
      </includes>
      <excludes>
        <exclude>deploy/**/*.sh</exclude>
        <exclude>examples/**/*.sh</exclude>
        <exclude>**/node_modules/**</exclude>
      </excludes>
    </fileSet>
    <fileSet>
      <directory>${project.basedir}/../proto/src/main/protobuf/lockstep/v1</directory>
      <outputDirectory>proto/lockstep/v1</outputDirectory>
    </fileSet>
  </fileSets>
</assembly>
