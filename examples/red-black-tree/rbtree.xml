<?xml version="1.0" encoding="UTF-8"?>
<!-- "add in order" is the example of Bundell et al., "A Software Component Verification Tool" (2000). -->
<Component Name="RedBlackTree">
  <DocHeader Name="rbtree.xml">
    <Created Ver="1.0"/>
  </DocHeader>

  <Implementation Name="Rust" Lang="rust" Type="RedBlackTree">
    <IntName>IntSet</IntName>
    <IntName>BalancedTree</IntName>
  </Implementation>
  <Implementation Name="C" Lang="c">
    <Source>c/rbtree.h</Source>
    <Source>c/rbtree.c</Source>
    <IntName>IntSet</IntName>
    <IntName>BalancedTree</IntName>
  </Implementation>
  <Implementation Name="sorted list" Lang="rust" Type="SortedList">
    <IntName>IntSet</IntName>
  </Implementation>

  <Interface Name="IntSet">
    <TestSetName>general test</TestSetName>
    <TestSetName>delete tests</TestSetName>
  </Interface>
  <Interface Name="BalancedTree">
    <TestSetName>shape tests</TestSetName>
  </Interface>

  <TestSet Name="general test">
    <Operation Name="empty">
      <Constructor Name="IntList">
        <Arg/>
        <Result Name="keys"/>
      </Constructor>
      <Constructor Name="RedBlackTree">
        <Arg source="keys"/>
        <Result Name="rbtree"/>
      </Constructor>
      <MethodCall Name="Integrity" Target="rbtree">
        <Result Name="valid"><Exp>true</Exp></Result>
      </MethodCall>
      <MethodCall Name="FindKey" Target="rbtree">
        <Arg>0</Arg>
        <Result Name="found"><Exp>false</Exp></Result>
      </MethodCall>
      <MethodCall Name="Count" Target="rbtree">
        <Result Name="count"><Exp>0</Exp></Result>
      </MethodCall>
    </Operation>
    <TestGroup Name="add tests">
      <Operation Name="add in order">
        <Constructor Name="IntList">
          <Arg DataType="String">2 5 8 12</Arg>
          <Result Name="test_list"/>
        </Constructor>
        <Constructor Name="RedBlackTree">
          <Arg DataType="IntList" source="test_list"/>
          <Result Name="rbtree"/>
        </Constructor>
        <MethodCall Name="Integrity" Target="rbtree">
          <Result Name="valid" DataType="boolean" Save="y"><Exp>true</Exp></Result>
        </MethodCall>
        <MethodCall Name="FindKey" Target="rbtree">
          <Arg DataType="String">8</Arg>
          <Result Name="found" DataType="boolean" Save="y"><Exp>true</Exp></Result>
        </MethodCall>
      </Operation>
      <Operation Name="add in a zigzag">
        <Constructor Name="IntList">
          <Arg>20 10 15 30 25 -4</Arg>
          <Result Name="keys"/>
        </Constructor>
        <Constructor Name="RedBlackTree">
          <Arg source="keys"/>
          <Result Name="rbtree"/>
        </Constructor>
        <MethodCall Name="Integrity" Target="rbtree">
          <Result Name="valid"><Exp>true</Exp></Result>
        </MethodCall>
        <MethodCall Name="Count" Target="rbtree">
          <Result Name="count"><Exp>6</Exp></Result>
        </MethodCall>
      </Operation>
      <Operation Name="add a key twice">
        <Pre Name="add in order"/>
        <MethodCall Name="Add" Target="rbtree">
          <Arg>5</Arg>
          <Result Name="added"><Exp>false</Exp></Result>
        </MethodCall>
        <MethodCall Name="Count" Target="rbtree">
          <Result Name="count"><Exp>4</Exp></Result>
        </MethodCall>
      </Operation>
    </TestGroup>
  </TestSet>

  <TestSet Name="delete tests">
    <Operation Name="delete the root">
      <Pre Name="add in order"/>
      <MethodCall Name="Delete" Target="rbtree">
        <Arg>5</Arg>
        <Result Name="deleted"><Exp>true</Exp></Result>
      </MethodCall>
      <MethodCall Name="Integrity" Target="rbtree">
        <Result Name="valid"><Exp>true</Exp></Result>
      </MethodCall>
      <MethodCall Name="FindKey" Target="rbtree">
        <Arg>5</Arg>
        <Result Name="found"><Exp>false</Exp></Result>
      </MethodCall>
      <MethodCall Name="Count" Target="rbtree">
        <Result Name="count"><Exp>3</Exp></Result>
      </MethodCall>
    </Operation>
    <Operation Name="delete a black leaf">
      <Pre Name="add in order"/>
      <MethodCall Name="Delete" Target="rbtree">
        <Arg>2</Arg>
        <Result Name="deleted"><Exp>true</Exp></Result>
      </MethodCall>
      <MethodCall Name="Integrity" Target="rbtree">
        <Result Name="valid"><Exp>true</Exp></Result>
      </MethodCall>
    </Operation>
    <Operation Name="delete an absent key">
      <Pre Name="add in order"/>
      <MethodCall Name="Delete" Target="rbtree">
        <Arg>7</Arg>
        <Result Name="deleted"><Exp>false</Exp></Result>
      </MethodCall>
      <MethodCall Name="Count" Target="rbtree">
        <Result Name="count"><Exp>4</Exp></Result>
      </MethodCall>
    </Operation>
  </TestSet>

  <TestSet Name="shape tests">
    <Operation Name="ten keys in order">
      <Constructor Name="IntList">
        <Arg>1 2 3 4 5 6 7 8 9 10</Arg>
        <Result Name="keys"/>
      </Constructor>
      <Constructor Name="RedBlackTree">
        <Arg source="keys"/>
        <Result Name="rbtree"/>
      </Constructor>
      <MethodCall Name="Height" Target="rbtree">
        <Result Name="height"><Exp>5</Exp></Result>
      </MethodCall>
    </Operation>
    <Operation Name="mean of three">
      <Pre Name="delete the root"/>
      <MethodCall Name="Mean" Target="rbtree">
        <Result Name="mean"><Exp Tolerance="0.001">7.333</Exp></Result>
      </MethodCall>
    </Operation>
  </TestSet>
</Component>
