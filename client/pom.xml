<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0"
         xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 http://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.lockstep</groupId>
    <artifactId>lockstep</artifactId>
    <version>0.2.0</version>
  </parent>

  <artifactId>lockstep-client</artifactId>
  <description>The Java producer, consumer and admin client.</description>

  <dependencies>
    <dependency>
      <groupId>dev.lockstep</groupId>
      <artifactId>lockstep-proto</artifactId>
    </dependency>
    <dependency>
      <groupId>io.grpc</groupId>
      <artifactId>grpc-netty-shaded</artifactId>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <executions>
          <execution>
            <!-- The application chooses the runtime. The other tests use the oldest that works. -->
            <id>protobuf-4</id>
            <phase>integration-test</phase>
            <goals>
              <goal>test</goal>
            </goals>
            <configuration>
              <reportNameSuffix>protobuf-4</reportNameSuffix>
              <includes>
                <include>ProtobufRuntimeTest</include>
              </includes>
              <systemPropertyVariables>
                <protobuf.runtime>4.36</protobuf.runtime>
              </systemPropertyVariables>
              <classpathDependencyExcludes>com.google.protobuf:protobuf-java</classpathDependencyExcludes>
              <additionalClasspathDependencies>
                <dependency>
                  <groupId>com.google.protobuf</groupId>
                  <artifactId>protobuf-java</artifactId>
                  <version>4.36.2</version>
                </dependency>
              </additionalClasspathDependencies>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>
