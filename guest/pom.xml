<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.glovebox</groupId>
    <artifactId>glovebox-parent</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>glovebox-guest</artifactId>
  <description>What a guest is made from, as resources: the guest agent, the code interpreter and the recipes.</description>

  <properties>
    <!-- True builds a jar without the agent: enough for a command line that only talks to another host. -->
    <guest.skip>false</guest.skip>
  </properties>

  <build>
    <resources>
      <resource>
        <directory>.</directory>
        <targetPath>dev/glovebox/guest</targetPath>
        <includes>
          <include>hooks/*.cjs</include>
          <include>hooks/*.py</include>
          <include>interpreter/**</include>
          <include>recipes/**</include>
        </includes>
        <excludes>
          <exclude>**/__pycache__/**</exclude>
        </excludes>
      </resource>
    </resources>
    <plugins>
      <plugin>
        <groupId>org.codehaus.mojo</groupId>
        <artifactId>exec-maven-plugin</artifactId>
        <executions>
          <execution>
            <id>agent</id>
            <phase>compile</phase>
            <goals>
              <goal>exec</goal>
            </goals>
            <configuration>
              <skip>${guest.skip}</skip>
              <executable>bash</executable>
              <arguments>
                <argument>../scripts/build-agent</argument>
              </arguments>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>
