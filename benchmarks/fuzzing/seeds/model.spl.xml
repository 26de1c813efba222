<vm name="more">
  <binaryOptions>
    <configurationOption><name>root</name></configurationOption>
    <configurationOption><name>a-b</name><optional>True</optional><impliedOptions><options>c | d</options></impliedOptions></configurationOption>
    <configurationOption><name>c</name><parent>root</parent><optional>True</optional><excludedOptions><options>d</options></excludedOptions></configurationOption>
    <configurationOption><name>d</name><optional>True</optional></configurationOption>
  </binaryOptions>
  <numericOptions>
    <configurationOption><name>n</name><postfix>k</postfix><minValue>0,5</minValue><maxValue>2</maxValue><stepFunction>n + 0.5</stepFunction></configurationOption>
    <configurationOption><name>m</name><minValue>1</minValue><maxValue>9</maxValue><stepFunction>(m * 4) / 2 + log10(m)</stepFunction><deselectedFlag>0</deselectedFlag></configurationOption>
  </numericOptions>
  <booleanConstraints><constraint>(c &amp; !d) => a-b</constraint><constraint>~c || -d</constraint></booleanConstraints>
  <nonBooleanConstraints><constraint>8 / n * 2 &gt;= m - 9</constraint></nonBooleanConstraints>
  <mixedConstraints><constraint req="none" exprKind="neg">c * m &gt; 7</constraint></mixedConstraints>
</vm>
